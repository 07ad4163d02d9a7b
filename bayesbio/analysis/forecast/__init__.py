"""What a fit, or a prior, says about new data."""
