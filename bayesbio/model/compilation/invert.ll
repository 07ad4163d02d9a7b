; Gauss-Jordan elimination with partial pivoting, which turns %a into the identity and the identity into %b.
; It returns the log of the determinant, or NaN if that is not positive.
; @combine subtracts a multiple of one row from another. @exchange swaps two rows, and scales the first.

declare double @llvm.fabs.f64(double)
declare double @log(double)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define internal void @combine(ptr noalias %row, ptr noalias %other, double %factor, i64 %n) alwaysinline {
entry:
  br label %column
column:
  %j = phi i64 [0, %entry], [%j.next, %column]
  %to = getelementptr double, ptr %row, i64 %j
  %from = getelementptr double, ptr %other, i64 %j
  %x = load double, ptr %to
  %y = load double, ptr %from
  %change = fmul double %factor, %y
  %z = fsub double %x, %change
  store double %z, ptr %to
  %j.next = add i64 %j, 1
  %more = icmp slt i64 %j.next, %n
  br i1 %more, label %column, label %done
done:
  ret void
}

define internal void @exchange(ptr %row, ptr %other, double %factor, i64 %n) alwaysinline {
entry:
  br label %column
column:
  %j = phi i64 [0, %entry], [%j.next, %column]
  %to = getelementptr double, ptr %row, i64 %j
  %from = getelementptr double, ptr %other, i64 %j
  %x = load double, ptr %to
  %y = load double, ptr %from
  %z = fmul double %y, %factor
  store double %x, ptr %from
  store double %z, ptr %to
  %j.next = add i64 %j, 1
  %more = icmp slt i64 %j.next, %n
  br i1 %more, label %column, label %done
done:
  ret void
}

define double @invert(ptr %a, ptr %b, i64 %n) nounwind {
entry:
  %elements = mul i64 %n, %n
  %bytes = mul i64 %elements, 8
  %diagonal.step = add i64 %n, 1
  call void @llvm.memset.p0.i64(ptr %b, i8 0, i64 %bytes, i1 false)
  br label %identity
identity:
  %d = phi i64 [0, %entry], [%d.next, %identity]
  %one = getelementptr double, ptr %b, i64 %d
  store double 1.0, ptr %one
  %d.next = add i64 %d, %diagonal.step
  %d.more = icmp slt i64 %d.next, %elements
  br i1 %d.more, label %identity, label %step
step:
  %k = phi i64 [0, %identity], [%k.next, %step.end]
  %logs = phi double [0.0, %identity], [%logs.next, %step.end]
  %negative = phi i1 [false, %identity], [%negative.next, %step.end]
  %k.row = mul i64 %k, %n
  %a.column = getelementptr double, ptr %a, i64 %k
  br label %search
search:
  %s.row = phi i64 [%k.row, %step], [%s.next, %search]
  %best.before = phi i64 [%k.row, %step], [%best, %search]
  %size.before = phi double [-1.0, %step], [%size, %search]
  %s.at = getelementptr double, ptr %a.column, i64 %s.row
  %candidate = load double, ptr %s.at
  %magnitude = call double @llvm.fabs.f64(double %candidate)
  %larger = fcmp ugt double %magnitude, %size.before
  %best = select i1 %larger, i64 %s.row, i64 %best.before
  %size = select i1 %larger, double %magnitude, double %size.before
  %s.next = add i64 %s.row, %n
  %s.more = icmp slt i64 %s.next, %elements
  br i1 %s.more, label %search, label %pivoting
pivoting:
  %pivot.at = getelementptr double, ptr %a.column, i64 %best
  %pivot = load double, ptr %pivot.at
  %reciprocal = fdiv double 1.0, %pivot
  %log = call double @log(double %size)
  %logs.next = fadd double %logs, %log
  %below = fcmp olt double %pivot, 0.0
  %moved = icmp ne i64 %best, %k.row
  %flips = xor i1 %below, %moved
  %negative.next = xor i1 %negative, %flips
  %remaining = sub i64 %n, %k
  %a.pivot = getelementptr double, ptr %a.column, i64 %k.row
  %b.pivot = getelementptr double, ptr %b, i64 %k.row
  %b.best = getelementptr double, ptr %b, i64 %best
  call void @exchange(ptr %a.pivot, ptr %pivot.at, double %reciprocal, i64 %remaining)
  call void @exchange(ptr %b.pivot, ptr %b.best, double %reciprocal, i64 %n)
  br label %row
row:
  %i.row = phi i64 [0, %pivoting], [%i.next, %row.end]
  %a.row = getelementptr double, ptr %a.column, i64 %i.row
  %b.row = getelementptr double, ptr %b, i64 %i.row
  %factor = load double, ptr %a.row
  %is.pivot = icmp eq i64 %i.row, %k.row
  br i1 %is.pivot, label %row.end, label %eliminate
eliminate:
  call void @combine(ptr %a.row, ptr %a.pivot, double %factor, i64 %remaining)
  call void @combine(ptr %b.row, ptr %b.pivot, double %factor, i64 %n)
  br label %row.end
row.end:
  %i.next = add i64 %i.row, %n
  %i.more = icmp slt i64 %i.next, %elements
  br i1 %i.more, label %row, label %step.end
step.end:
  %k.next = add i64 %k, 1
  %k.more = icmp slt i64 %k.next, %n
  br i1 %k.more, label %step, label %done
done:
  %regular = fcmp ogt double %logs.next, 0xFFF0000000000000
  %positive = select i1 %negative.next, i1 false, i1 %regular
  %result = select i1 %positive, double %logs.next, double 0x7FF8000000000000
  ret double %result
}
