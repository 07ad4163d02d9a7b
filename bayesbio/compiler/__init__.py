"""From a bound model to a cheaper one with the same posterior, or to its closed form."""
