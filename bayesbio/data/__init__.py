"""Files and data frames, as named and labelled arrays."""

from bayesbio.data.dataset import Column, Dataset
from bayesbio.data.loading import Loaded, load
from bayesbio.data.numbers import to_numbers
from bayesbio.data.sources import Source, read

__all__ = ["Column", "Dataset", "Loaded", "Source", "load", "read", "to_numbers"]
