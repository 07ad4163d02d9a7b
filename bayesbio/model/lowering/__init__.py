"""From bound statements to ordered array steps, which the emitters print and the evaluator runs."""
