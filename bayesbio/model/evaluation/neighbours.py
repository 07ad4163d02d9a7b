"""What is computed from a map alone. As in GeoBUGS, `num` counts each area's neighbours and `adj` lists them."""

from typing import Any

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array

MAX_PROPER_CAR_AREAS = 10_000  # areas, where all the eigenvalues are needed
BLOCK_SIZE = 200
SYMMETRY_TOLERANCE = 1e-3  # the weights in a file are rounded


def _adjacency_matrix(adj: Array, num: Array, weights: Array | None = None) -> Any:
    from scipy.sparse import csr_array

    if (num != np.floor(num)).any() or (num < 0).any() or num.sum() != len(adj):
        raise InputError(f"The map's num must count the entries of adj: it adds up to {num.sum():g}, not {len(adj)}.")
    if (bad := (adj != np.floor(adj)) | (adj < 1) | (adj > len(num))).any():
        raise InputError(f"The map's adj holds {adj[bad][0]:g}, but its areas are numbered from 1 to {len(num)}.")
    owner = np.repeat(np.arange(len(num)), num.astype(int))
    other = adj.astype(int) - 1
    ones = csr_array((np.ones(len(adj)), (owner, other)), shape=(len(num), len(num)))
    faults = {"is its own neighbour": owner == other, "lists its neighbour {} twice": ones[owner, other] > 1}
    faults["has the neighbour {}, which does not have it in turn"] = ones[other, owner] == 0
    matrix = ones
    if weights is not None:
        if len(weights) != len(adj):
            raise InputError(f"The map has {len(adj)} entries in adj, but {len(weights)} weights.")
        matrix = csr_array((weights, (owner, other)), shape=ones.shape)
        faults["gives its neighbour {} a weight that is not positive"] = ~(weights > 0)
        faults["and its neighbour {} give each other different weights"] = (
            abs(matrix[other, owner] - weights) > SYMMETRY_TOLERANCE * weights
        )
    for fault, where in faults.items():
        if where.any():
            raise InputError(f"Area {owner[where][0] + 1} of the map {fault.format(other[where][0] + 1)}.")
    return matrix


def map_owners(adj: Array, num: Array) -> Array:
    """The position of the area to which each entry of `adj` belongs."""
    return np.asarray(np.sort(_adjacency_matrix(adj, num).tocoo().row), float)


def map_edges(adj: Array, num: Array, weights: Array) -> Array:
    """A row for each pair of neighbours: their positions, from 0, and their weight."""
    from scipy.sparse import triu

    matrix = _adjacency_matrix(adj, num, weights)
    upper = triu((matrix + matrix.T) / 2, format="coo")
    return np.column_stack([upper.row, upper.col, upper.data])


def map_components(adj: Array, num: Array) -> Array:
    """Each area's connected component, numbered from 1. An island has 0."""
    from scipy.sparse.csgraph import connected_components

    parts = connected_components(_adjacency_matrix(adj, num), directed=False)[1]
    component_of_area = np.zeros(len(num))
    component_of_area[num > 0] = 1 + np.unique(parts[num > 0], return_inverse=True)[1]
    return component_of_area


def map_scales(adj: Array, num: Array) -> Array:
    """For each area, the geometric mean SD of a unit intrinsic CAR on its connected component. An island has 1."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    precision = diags_array(num) - _adjacency_matrix(adj, num)
    parts = map_components(adj, num)
    scales = np.ones(len(num))
    for part in range(1, int(parts.max()) + 1):
        areas = np.flatnonzero(parts == part)
        solve = splu(precision[areas[1:]][:, areas[1:]].tocsc()).solve  # with the first area held at 0
        size = len(areas)
        blocks = (np.eye(size - 1, min(BLOCK_SIZE, size - 1 - k), -k) for k in range(0, size - 1, BLOCK_SIZE))
        diagonal = np.concatenate([[0], *((solve(block) * block).sum(axis=0) for block in blocks)])
        means = np.r_[0, solve(np.full(size - 1, 1 / size))]
        scales[areas] = np.exp(np.log(diagonal - 2 * means + means.mean()).mean() / 2)
    return scales


def map_eigenvalues(adj: Array, num: Array, weights: Array, precisions: Array) -> Array:
    """The eigenvalues of the matrix of weights, each multiplied by the two areas' conditional SDs."""
    from scipy.linalg import eigvals_banded
    from scipy.sparse import tril
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    if len(num) > MAX_PROPER_CAR_AREAS:
        raise InputError(
            f"A proper CAR prior may have at most {MAX_PROPER_CAR_AREAS:,} areas. An intrinsic one has no limit."
        )
    if len(precisions) != len(num) or not ((precisions > 0) & (precisions < np.inf)).all():
        raise InputError(f"A proper CAR prior needs a positive conditional variance for each of the {len(num)} areas.")
    order = reverse_cuthill_mckee(matrix := _adjacency_matrix(adj, num, weights), symmetric_mode=True)
    lower = tril(matrix[order][:, order], format="coo")
    sd = precisions[order] ** -0.5
    bands = np.zeros((1 + (lower.row - lower.col).max(), len(num)))
    bands[lower.row - lower.col, lower.col] = lower.data * sd[lower.row] * sd[lower.col]
    return np.asarray(eigvals_banded(bands, lower=True))


MAP_FUNCTIONS = {
    function.__name__: function for function in (map_owners, map_edges, map_components, map_scales, map_eigenvalues)
}
