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
    free: Any, shape: tuple[int, ...], lower: Any, upper: Any, constraint: str, primitives: Primitives
) -> tuple[Any, Any]:
    """The values, and terms that add up to the log Jacobian. Both have the batch as their first axis."""
    if constraint == "simplex":
        logits = primitives["einsum"]("...i,ij->...j", free, np.eye(shape[-1] - 1, shape[-1]))
        logs = logits - primitives["logsumexp"](logits)[..., None]
        return primitives["exp"](logs), logs
    if constraint:
        return _matrix(free, shape[-1], constraint, primitives)
    if lower is None and upper is None:
        return free, 0 * free
    if lower is None or upper is None:
        return (upper - primitives["exp"](free) if lower is None else lower + primitives["exp"](free)), free
    jacobian = primitives["log"](upper - lower) - primitives["softplus"](free) - primitives["softplus"](-free)
    return lower + (upper - lower) * primitives["inv_logit"](free), jacobian


def unconstrain(values: Any, lower: Any, upper: Any, constraint: str) -> Any:
    """The inverse of `constrain`, on NumPy arrays."""
    if constraint == "simplex":
        return np.log(values[..., :-1] / values[..., -1:])
    if constraint:
        cholesky_factor = np.linalg.cholesky(values)
        eye = np.eye(values.shape[-1], dtype=bool)
        diagonal = cholesky_factor[..., eye][..., None]
        cholesky_factor = (
            np.where(eye, np.log(diagonal), cholesky_factor)
            if constraint == "positive_definite"
            else cholesky_factor / diagonal
        )
        return cholesky_factor[..., *np.tril_indices(len(eye), 0 if constraint == "positive_definite" else -1)]
    if lower is None and upper is None:
        return values
    if lower is None or upper is None:
        return np.log(upper - values if lower is None else values - lower)
    return np.log((values - lower) / (upper - values))


def _matrix(free: Any, size: int, constraint: str, primitives: Primitives) -> tuple[Any, Any]:
    """Through a Cholesky factor: with a log diagonal, or with a unit diagonal and then rows of length one."""
    rows, columns = np.tril_indices(size, 0 if constraint == "positive_definite" else -1)
    basis = np.zeros((len(rows), size, size))
    eye = np.eye(size)
    order = np.arange(size)
    basis[np.arange(len(rows)), rows, columns] = 1
    cholesky_factor = primitives["einsum"]("...k,kij->...ij", free, basis)
    if constraint == "positive_definite":
        log_diagonal = primitives["sum"](cholesky_factor * eye)
        cholesky_factor = cholesky_factor * (1 - eye) + primitives["exp"](log_diagonal)[..., None] * eye
        jacobian = np.log(2) + (size + 1 - order) * log_diagonal
    else:
        norms = primitives["sqrt"](primitives["sum"]((cholesky_factor + eye) ** 2))
        cholesky_factor = (cholesky_factor + eye) / norms[..., None]
        jacobian = -(size + 1) * primitives["log"](norms)
    return primitives["einsum"]("...ik,...jk->...ij", cholesky_factor, cholesky_factor), jacobian
