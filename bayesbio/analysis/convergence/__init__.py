"""How the chains behaved: the classical diagnostics, and what their plots show."""
