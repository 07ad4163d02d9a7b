"""Compiles a lowered program's log density and its gradient to machine code, through LLVM.

`translation` makes a `graph` of the program, `reverse` adds the gradient to it, `schedule` arranges it in loops,
`instructions` and `routines` spell it for LLVM, and `machine` compiles it. `density` is what other folders call.
"""
