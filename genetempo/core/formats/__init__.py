"""Read the files that labs have, and write what other tools take.

A `Grid` gives the rows of any container, and a `Table` finds the header and reads the columns. Each format is a
short description over those two.
"""

from genetempo.core.formats.options import Limits, ReadOptions
from genetempo.core.formats.reader import read
from genetempo.core.formats.source import Source
from genetempo.core.formats.writers import write

__all__ = ["Limits", "ReadOptions", "Source", "read", "write"]
