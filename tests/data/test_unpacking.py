"""A small file that unpacks to more than the limit is refused before it is unpacked."""

import bz2
import gzip
import lzma
import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from bayesbio.data import packages, read
from bayesbio.errors import InputError

HEADER = b"X\n" + struct.pack(">3i", 2, 0x40300, 0x20300)


def zeros(count):
    return HEADER + struct.pack(">2i", 14, count) + bytes(8 * count)


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(packages, "MAX_BYTES", 100_000)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_r_files(saved, small_limit, compress):
    assert read(saved(compress(zeros(1000)), "y.rds"))["y"].cells.shape == (1000,)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(saved(compress(zeros(100_000)), "y.rds"))
    with pytest.raises(InputError, match="compressed twice"):
        read(saved(gzip.compress(compress(zeros(1000))), "y.rds"))


def test_a_range_that_r_stores_by_its_ends(saved):
    def symbol(name):
        return struct.pack(">3i", 1, 0x40009, len(name)) + name

    def one_to(n):
        pair, end = struct.pack(">i", 2), struct.pack(">i", 254)
        kind = pair + symbol(b"compact_intseq") + pair + symbol(b"base") + pair + struct.pack(">3i", 13, 1, 13) + end
        return HEADER + struct.pack(">i", 238) + kind + struct.pack(">2i3d", 14, 3, n, 1, 1) + end

    np.testing.assert_array_equal(read(saved(one_to(3), "y.rds"))["y"].cells, [1, 2, 3])
    with pytest.raises(InputError, match="the limit"):
        read(saved(one_to(2e9), "y.rds"))


def test_compressed_spss(tmp_path, small_limit):
    pyreadstat.write_sav(pd.DataFrame({"y": np.zeros(20_000)}), tmp_path / "d.zsav", compress=True)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(tmp_path / "d.zsav")
