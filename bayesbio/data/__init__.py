"""Files and data frames, as named and labelled arrays."""

from bayesbio.data.dataset import Column, Dataset
from bayesbio.data.loading import Loaded, load
from bayesbio.data.numbers import to_numbers
from bayesbio.data.sources import Source, read
from bayesbio.data.text_files import EncodedFile, with_encoding

__all__ = ["Column", "Dataset", "EncodedFile", "Loaded", "Source", "load", "read", "to_numbers", "with_encoding"]
