"""The NumPy evaluator: log densities, derived quantities and forward simulation."""
