"""The teaching samplers, with their usual options."""

from bayesbio.teaching.backends import Gibbs, Metropolis

gibbs, metropolis = Gibbs(), Metropolis()
