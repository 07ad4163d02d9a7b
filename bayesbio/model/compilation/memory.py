"""Where a compiled function's numbers lie. The data are shared, and each thread has a work area of its own."""

from collections.abc import Hashable, Sequence

import numpy as np

from ...numerics.arrays import Array
from .graph import Axis, Buffer, Node, in_order

LANES = 8  # numbers in one instruction. LLVM splits them where the processor's registers are narrower


def padded(size: int) -> int:
    """Whole vectors, with room for one that starts at the last element."""
    return (size // LANES + 2) * LANES


def aligned_zeros(size: int) -> Array:
    """Starting on a cache line."""
    array = np.zeros(size + LANES)
    return array[(-array.ctypes.data % (8 * LANES)) // 8 :][:size]


class Memory:
    """Hands out positions in three areas: "data", "work", and "sums", which is cleared at the start of each call."""

    def __init__(self) -> None:
        self.sizes = {"data": 0, "work": 0, "sums": 0}
        self.places: dict[Hashable, tuple[str, int]] = {}
        self.contents: list[tuple[int, Array]] = []

    def _reserve(self, key: Hashable, area: str, size: int) -> int:
        start = self.sizes[area]
        self.places[key] = area, start
        self.sizes[area] += padded(size)
        return start

    def buffer(self, buffer: Buffer) -> tuple[str, int]:
        if buffer not in self.places:
            if buffer.values is None:
                self._reserve(buffer, "sums" if buffer.summed else "work", buffer.size)
            else:
                self.contents.append((self._reserve(buffer, "data", buffer.size), buffer.values))
        return self.places[buffer]

    def table(self, node: Node, wide: Axis | None, *, integers: bool) -> int:
        """A node's data in the order in which the loops read them, with the lanes of a wide loop side by side."""
        if (key := (node, wide, integers)) not in self.places:
            values = np.asarray(node.values)
            if wide is not None:
                at = in_order(node.axes).index(wide)
                widths = [(0, -wide.size % LANES * (dimension == at)) for dimension in range(values.ndim)]
                values = np.pad(values, widths, "edge") if wide.size % LANES else values
                values = np.moveaxis(values.reshape(*values.shape[:at], -1, LANES, *values.shape[at + 1 :]), at + 1, -1)
            values = values.astype(np.int64).view(float) if integers else values
            self.contents.append((self._reserve(key, "data", values.size), values))
        return self.places[key][1]

    def data(self) -> Array:
        data = aligned_zeros(self.sizes["data"])
        for start, values in self.contents:
            data[start : start + values.size].reshape(values.shape).view(np.int64)[...] = values.view(np.int64)
        return data


def strides(sizes: Sequence[int], unit: int) -> list[int]:
    """Of an array of that shape whose last dimension varies fastest, and whose elements take `unit` numbers each."""
    return [unit * int(np.prod(sizes[dimension + 1 :], dtype=int)) for dimension in range(len(sizes))]
