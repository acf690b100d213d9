"""What a report is made from."""

from collections.abc import Mapping
from typing import NamedTuple

from genetempo.core.kinds import Kind
from genetempo.core.result import Provenance


class Section(NamedTuple):
    """One job. Its inputs may be left out, at the cost of the figures that need them."""

    provenance: Provenance
    inputs: Mapping[str, Kind | list[Kind]]
    outputs: Mapping[str, Kind]
    name: str = ""
    """The step's name, in a study of several."""
