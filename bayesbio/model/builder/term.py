"""`Term`: an expression over named dimensions. Terms combine by name, never by position."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ...errors import InputError
from ..ir.expressions import ZERO, Const, Expr, Index, Label, Loop, Over, Pick, Size, Table, call, fresh, substitute
from ..ir.notation import describe
from ..ir.statements import ROW, anonymous_size, base_dimension
from ..tables.functions import FUNCTIONS

type Like = Term | float | Sequence[Any] | Any  # a term, a number, or a list or array of them
type Ties = frozenset[tuple[str, str]]

_UFUNCS = {"true_divide": "divide", "absolute": "abs", "logical_and": "and", "logical_or": "or", "logical_not": "not"}


def _operator(function: str, *, swapped: bool = False) -> Callable[[Term, Like], Term]:
    return lambda self, other: apply(function, other, self) if swapped else apply(function, self, other)


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """A quantity of a model, or a formula of such quantities. It has no value until the model runs.

    Terms take arithmetic, comparisons, subscripts and the functions of `fn`. They combine by the names of their
    dimensions, never by position.

    Attributes
    ----------
    expr : Expr
        The formula in index notation. It has a free index for each dimension, named after it.
    dims : tuple of str
        The names of its dimensions.

    Examples
    --------
    >>> model = bb.Model()
    >>> slope = model.parameter("slope", bb.dist.Normal(mean=0, sd=1))
    >>> (slope * model.data("age")).dims
    ('row',)
    """

    expr: Expr
    dims: tuple[str, ...] = ()
    ties: Ties = frozenset()  # pairs of dimensions that must turn out to be equally long
    positions_in: str = ""  # for a grouping index, the dimension that it points into

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swapped=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", swapped=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swapped=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", swapped=True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __and__, __or__ = _operator("and"), _operator("or")
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Term:  # type: ignore[override]
        return apply("equal", self, self._compared(other))

    def __ne__(self, other: object) -> Term:  # type: ignore[override]
        return apply("not_equal", self, self._compared(other))

    def __neg__(self) -> Term:
        return apply("negative", self)

    def __abs__(self) -> Term:
        return apply("abs", self)

    def __invert__(self) -> Term:
        return apply("not", self)

    def __bool__(self) -> bool:
        raise InputError(f"Python's if, and, or and a < b < c cannot test {self}. Use fn.where, & and | instead.")

    def __float__(self) -> float:
        raise InputError(
            f"{self} has no value until the model runs. Use the functions in bayesbio.fn, not those of math."
        )

    def __iter__(self) -> Any:
        raise InputError(f"Python cannot loop over {self}. Use fn.sum or the other functions in bayesbio.fn.")

    def __repr__(self) -> str:
        return describe(self.expr)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Like, **options: Any) -> Any:
        """`np.exp(term)` and `array * term` build terms too."""
        name = _UFUNCS.get(ufunc.__name__, ufunc.__name__)
        if name == "matmul":
            return as_term(inputs[0]) @ inputs[1]
        return apply(name, *inputs) if method == "__call__" and not options and name in FUNCTIONS else NotImplemented

    def __rmatmul__(self, other: Like) -> Term:
        return as_term(other) @ self

    def __matmul__(self, other: Like) -> Term:
        """Sums over the dimension that this term's last one has in common with `other`, or else over its first."""
        right = as_term(other)
        if not self.dims or not right.dims:
            raise InputError(f"A matrix product needs a dimension on both sides: {self} @ {right}.")
        last = self.dims[-1]
        right_dim = last if last in right.dims and last == base_dimension(last) else right.dims[0]
        product = apply("multiply", self.renamed(last, "@"), right.renamed(right_dim, "@"), line_up=False)
        index = fresh(base_dimension(last), product.dims)
        named = Over((Loop(index, ZERO, Size(last)),), substitute(product.expr, {"@": Index(index)}))
        ties = product.ties | ({(last, right_dim)} if last != right_dim else set())
        return Term(call("sum", named), tuple(dim for dim in product.dims if dim != "@"), ties)

    def __getitem__(self, key: Any) -> Term:
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > len(self.dims):
            raise InputError(f"{self} has {len(self.dims)} dimensions, but is given {len(keys)} subscripts.")
        dims: list[str] = []
        values: dict[str, Expr] = {}
        ties = self.ties
        for dim, subscript in zip(self.dims, keys + (slice(None),) * len(self.dims), strict=False):
            chosen = _subscript(self, dim, subscript)
            dims += [new_dim for new_dim in chosen.dims if new_dim not in dims]
            values[dim] = chosen.expr
            ties = ties | chosen.ties
        return Term(substitute(self.expr, values), tuple(dims), ties, self.positions_in)

    def _compared(self, other: object) -> Like:
        """A group equals a label, whether that is typed as text or as a number."""
        if self.positions_in and isinstance(other, str | Real):
            return Term(Label(self.positions_in, other if isinstance(other, str) else f"{other:.15g}"))
        return other

    def renamed(self, old: str, new: str) -> Term:
        dims = tuple(new if dim == old else dim for dim in self.dims)
        return Term(substitute(self.expr, {old: Index(new)}), dims, self.ties, self.positions_in)

    def array(self, dims: Sequence[str]) -> Expr:
        """The array that this term makes along `dims`."""
        return Over(loops_over(dims), self.expr) if dims else self.expr

    def lined_up(self, dims: Sequence[str]) -> Term:
        """A list has no name for its dimension, and takes that of the last of `dims`, rows aside."""
        free = [dim for dim in dims if dim != ROW and dim not in self.dims]
        if self.dims and anonymous_size(last := self.dims[-1]) is not None and last not in dims and free:
            moved = self.renamed(last, free[-1])
            return Term(moved.expr, moved.dims, self.ties | {(last, free[-1])})
        return self


def loops_over(dims: Sequence[str]) -> tuple[Loop, ...]:
    return tuple(Loop(dim, ZERO, Size(dim)) for dim in dims)


def distinct(dims: Sequence[str]) -> tuple[str, ...]:
    """A dimension that is used again is primed."""
    return tuple(dim + "'" * list(dims[:position]).count(dim) for position, dim in enumerate(dims))


def _subscript(term: Term, dim: str, key: Any) -> Term:
    if isinstance(key, slice):
        if key != slice(None):
            raise InputError(f"Only whole slices, [:], can be taken of {term}. Use a subscript, fn.where or fn.cumsum.")
        return Term(Index(dim), (dim,))
    if isinstance(key, str):
        return Term(Label(base_dimension(dim), key))
    if isinstance(key, Integral):
        return Term(Const(int(key)) if int(key) >= 0 else Size(dim) + int(key))
    chosen = as_term(key)
    if chosen.positions_in and chosen.positions_in != base_dimension(dim):
        if anonymous_size(dim) is None:
            raise InputError(f"{term} runs over '{dim}', so it cannot be indexed by the group '{chosen.positions_in}'.")
        return Term(chosen.expr, chosen.dims, chosen.ties | {(dim, chosen.positions_in)})
    return chosen


def as_term(value: Like) -> Term:
    if isinstance(value, Term):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, int | float):
        return Term(Const(int(value) if isinstance(value, bool) else value))
    if not isinstance(value, list | tuple | range) or not value:
        raise InputError(
            f"{value!r} cannot be part of a model: use a number, a list of numbers or a declared quantity."
        )
    parts = [as_term(item) for item in value]
    inner = {part.dims for part in parts}
    literals = [_literal(part) for part in parts]
    if len(inner) == 1 and None not in literals:
        dims = distinct([f"#{len(parts)}", *map(base_dimension, parts[0].dims)])
        return Term(Pick(Table(tuple(literals)), tuple(map(Index, dims))), dims)
    joint = apply("stack", *parts)
    new = f"#{len(parts)}"
    if new in joint.dims:  # a list of lists: the rows come first
        joint = joint.renamed(new, new + "'")
    nested = any(anonymous_size(dim) is not None for dim in joint.dims)
    return Term(Pick(joint.expr, (Index(new),)), (new, *joint.dims) if nested else (*joint.dims, new), joint.ties)


def _literal(term: Term) -> Any:
    match term.expr:
        case Const(value):
            return value
        case Pick(Table(values), indices) if indices == tuple(map(Index, term.dims)):
            return values
    return None


def joint_dims(terms: Sequence[Term]) -> tuple[str, ...]:
    dims = dict.fromkeys(dim for term in sorted(terms, key=lambda term: -len(term.dims)) for dim in term.dims)
    return tuple(sorted(dims, key=lambda dim: dim != ROW))


def apply(function: str, *operands: Like, line_up: bool = True) -> Term:
    terms = [as_term(operand) for operand in operands]
    for position, term in enumerate(terms if line_up else []):
        terms[position] = term.lined_up(joint_dims(terms[:position] + terms[position + 1 :]))
    ties: Ties = frozenset().union(*(term.ties for term in terms))
    return Term(call(function, *(term.expr for term in terms)), joint_dims(terms), ties)
