"""Which jumps to offer to a fit's draws."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...model.compilation.density import log_density
from ...numerics.arrays import Array
from ...numerics.newton import Mode
from ..starting.start import Start
from .jumps import TAILS, Jump, MirrorJump, ModeJump, NeckJump

MATTERS = 0.01  # a probability
APART = 4.0  # in SDs: a mirror image that is nearer belongs to the same mode
PROBED_DRAWS, MOST_MIRRORS = 5, 8
COMPARABLE = 7.0  # in log density


class Choice(NamedTuple):
    jumps: list[Jump]  # those between modes come first
    kept_labelling: bool  # exact mirror images were left out


def choose_jumps(start: Start, drawn: Array, chains: int, *, keep_labelling: bool = False) -> Choice:
    """With `keep_labelling`, the draws stay among the exact mirror images that the user's initial values chose."""
    modes = _without_mirror_images(start.modes, drawn) if keep_labelling else start.modes
    jumps: list[Jump] = [ModeJump.among(modes)] if len(modes) > 1 else []
    left_out = len(modes) < len(start.modes)
    for mirror, exact in _mirrors(start, drawn[: len(drawn) // chains]):
        left_out |= exact and keep_labelling
        jumps += [] if exact and keep_labelling else [mirror]
    for profile in (each for each in start.profiles if not (left_out and start.moving[each.coordinate])):
        jump = NeckJump(profile, start.modes[0].scale)
        missed = jump.regions(drawn).mean(axis=0) < TAILS / 2 - 2 / len(drawn)
        if profile.has_neck or (
            len(start.modes) == 1 and missed.any() and profile.optimiser.knows_curvature(profile.best)
        ):
            jumps.append(jump)
    return Choice(jumps, left_out)


def _mirrors(start: Start, chain: Array) -> Iterator[tuple[MirrorJump, bool]]:
    """The symmetries that take one chain's draws to a distant place of like density, and whether exactly like."""
    centre, spread = chain.mean(axis=0), np.maximum(chain.std(axis=0), 1e-150)
    mirrors = {jump.image.tobytes(): jump for jump in (MirrorJump(each, centre, spread) for each in start.symmetries)}
    distant = [jump for jump in mirrors.values() if (abs(jump.image - centre) / spread).max() > APART]
    if not distant:
        return
    probed = chain[np.linspace(0, len(chain) - 1, PROBED_DRAWS).astype(int)]
    points = np.vstack([probed, *(jump.symmetry(probed) for jump in distant)])
    original, *images = log_density(start.program, points).reshape(-1, PROBED_DRAWS)
    changes = np.array(images) - original
    for number in np.argsort(-np.median(changes, axis=1))[:MOST_MIRRORS]:
        if np.median(changes[number]) > -COMPARABLE:
            yield distant[number], bool(abs(changes[number]).max() < 1e-6)


def _without_mirror_images(modes: list[Mode], drawn: Array) -> list[Mode]:
    """Of the modes that are exactly as high as each other, those that the chains visited or else the nearest."""
    visits = ModeJump.among(modes).regions(drawn).mean(axis=0)
    distances = [(((mode.point - drawn.mean(axis=0)) / mode.scale) ** 2).sum() for mode in modes]
    kept: list[Mode] = []
    for number in np.lexsort((distances, -visits)):
        if visits[number] > MATTERS or all(abs(modes[number].log_density - each.log_density) > 1e-3 for each in kept):
            kept.append(modes[number])
    return [mode for mode in modes if mode in kept]
