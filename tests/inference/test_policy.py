"""What follows an attempt that fell short."""

from dataclasses import replace

from bayesbio.inference.policy import DEEP, SHALLOW, Attempt, further_draws, restart
from bayesbio.inference.settings import Request, Settings

QUICK = Settings(warmup=150, use_curvature=True)


def test_a_good_attempt_is_kept():
    assert (restart(QUICK, Attempt(2000), Request(), 0), further_draws(QUICK, 2000, 16_000)) == (None, 0)


def test_divergences_shorten_the_steps_first_and_then_adapt_the_metric():
    first = restart(QUICK, Attempt(2000, 3), Request(), 0).settings
    second = restart(first, Attempt(2000, 1), Request(), 1).settings
    assert (first.target_accept, first.use_curvature, first.warmup) == (0.95, True, 150)
    assert (second.target_accept, second.use_curvature, second.warmup) == (0.995, False, 1000)
    assert restart(second, Attempt(2000, 1), Request(), 2) is None


def test_the_users_warm_up_is_kept():
    assert restart(QUICK, Attempt(10), Request(warmup=150), 0).settings.warmup == 150


def test_short_trajectories_stand_only_if_jumps_replaced_the_draws():
    shallow = replace(QUICK, max_depth=SHALLOW)
    assert restart(shallow, Attempt(2000, 50, renewed=True), Request(), 0) is None
    assert restart(shallow, Attempt(2000), Request(), 0).settings.max_depth == DEEP


def test_chains_are_extended_within_the_budget_and_not_without_hope():
    assert [further_draws(QUICK, ess, 3000) for ess in (500, 10)] == [1500, 2000]
    assert further_draws(replace(QUICK, draws=4000), 10, 16_000) == 0
