"""The case studies, each found through the entry-point group `bayesbio.cases`."""
