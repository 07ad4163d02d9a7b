"""Hypotheses within one model: contour probabilities and Bayes factors."""
