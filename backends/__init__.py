"""The engines and the exact backend, each found through the entry-point group `bayesbio.backends`."""
