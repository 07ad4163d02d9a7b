"""Maps from unconstrained numbers to a parameter's support, with the log of their Jacobians.

For scalar bounds these are the engines' own maps: log, and the logit of the position between two bounds.
"""

from typing import Any

import numpy as np

from .primitives import Primitives


def free_shape(constraint: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if constraint == "simplex":
        return (*shape[:-1], shape[-1] - 1)
    if constraint:
        return (*shape[:-2], shape[-1] * (shape[-1] + (1 if constraint == "positive_definite" else -1)) // 2)
    return shape


def constrain(
    free: Any, shape: tuple[int, ...], lower: Any, upper: Any, constraint: str, on: Primitives
) -> tuple[Any, Any]:
    """The values, and terms that add up to the log Jacobian. Both have the batch as their first axis."""
    if constraint == "simplex":
        logits = on["einsum"]("...i,ij->...j", free, np.eye(shape[-1] - 1, shape[-1]))
        logs = logits - on["logsumexp"](logits)[..., None]
        return on["exp"](logs), logs
    if constraint:
        return _matrix(free, shape[-1], constraint, on)
    if lower is None and upper is None:
        return free, 0 * free
    if lower is None or upper is None:
        return (upper - on["exp"](free) if lower is None else lower + on["exp"](free)), free
    jacobian = on["log"](upper - lower) - on["softplus"](free) - on["softplus"](-free)
    return lower + (upper - lower) * on["inv_logit"](free), jacobian


def unconstrain(values: Any, lower: Any, upper: Any, constraint: str) -> Any:
    """The way back from `constrain`, on NumPy arrays."""
    if constraint == "simplex":
        return np.log(values[..., :-1] / values[..., -1:])
    if constraint:
        root, eye = np.linalg.cholesky(values), np.eye(values.shape[-1], dtype=bool)
        diagonal = root[..., eye][..., None]
        root = np.where(eye, np.log(diagonal), root) if constraint == "positive_definite" else root / diagonal
        return root[..., *np.tril_indices(len(eye), 0 if constraint == "positive_definite" else -1)]
    if lower is None and upper is None:
        return values
    if lower is None or upper is None:
        return np.log(upper - values if lower is None else values - lower)
    return np.log((values - lower) / (upper - values))


def _matrix(free: Any, size: int, constraint: str, on: Primitives) -> tuple[Any, Any]:
    """Through a Cholesky factor: with a log diagonal, or with a unit diagonal and then rows of length one."""
    rows, columns = np.tril_indices(size, 0 if constraint == "positive_definite" else -1)
    basis, eye, order = np.zeros((len(rows), size, size)), np.eye(size), np.arange(size)
    basis[np.arange(len(rows)), rows, columns] = 1
    root = on["einsum"]("...k,kij->...ij", free, basis)
    if constraint == "positive_definite":
        log_diagonal = on["sum"](root * eye)
        root = root * (1 - eye) + on["exp"](log_diagonal)[..., None] * eye
        jacobian = np.log(2) + (size + 1 - order) * log_diagonal
    else:
        norms = on["sqrt"](on["sum"]((root + eye) ** 2))
        root, jacobian = (root + eye) / norms[..., None], -(size + 1) * on["log"](norms)
    return on["einsum"]("...ik,...jk->...ij", root, root), jacobian
