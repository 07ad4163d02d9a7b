"""The key of an element of a variable, such as `theta`, `effect[p17]` or `rate[2,treated]`."""

from collections.abc import Iterable, Sequence


class ElementKey(str):
    """Reads the parts of a key. Keys are stored as plain text, and only this class knows how they are spelt.

    A variable's name holds no bracket, so the subscript is everything between the first `[` and the last `]`.
    A label may itself hold brackets or commas.

    >>> from bayesbio.model.keys import ElementKey
    >>> key = ElementKey("rate[2, treated]")
    >>> key.variable, key.subscript, key.labels
    ('rate', '2, treated', ('2', 'treated'))
    """

    __slots__ = ()

    @staticmethod
    def spell(variable: str, labels: Iterable[object]) -> str:
        """The key of the element with these labels, or the variable's name if there are none."""
        texts = [str(label) for label in labels]
        return f"{variable}[{','.join(texts)}]" if texts else variable

    @property
    def variable(self) -> str:
        return self.partition("[")[0]

    @property
    def has_subscript(self) -> bool:
        return "[" in self

    @property
    def subscript(self) -> str:
        """The text between the outer brackets, which is empty for a scalar."""
        return self.partition("[")[2][:-1]

    @property
    def labels(self) -> tuple[str, ...]:
        """The subscript, split at its commas. A label that holds a comma is split too: use `position_in` to find it."""
        return tuple(label.strip() for label in self.subscript.split(",")) if self.has_subscript else ()

    def with_variable(self, variable: str) -> str:
        """The key of the same element of another variable."""
        return variable + self.removeprefix(self.variable)

    def position_in(self, keys: Sequence[str]) -> int | None:
        """Where this key stands among `keys`, if a user typed it. Its labels may be spaced or quoted."""
        tidy = self._tidy()
        for spelling in (self, tidy):
            if spelling in keys:
                return keys.index(spelling)
        # A label such as "(0, 10]" has a space of its own after a comma.
        matches = [position for position, key in enumerate(keys) if ElementKey(key)._tidy() == tidy]
        return matches[0] if len(matches) == 1 else None

    def _tidy(self) -> str:
        return self.spell(self.variable, (label.strip("'\"") for label in self.labels))
