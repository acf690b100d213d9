"""What a report is made from."""

from collections.abc import Mapping
from typing import NamedTuple

from genetempo.core.errors import clip
from genetempo.core.kinds import Kind
from genetempo.core.result import Provenance, Result


def is_split(name: str, run: Provenance) -> bool:
    """Whether a study's run only hands a repeat its samples, as `expression[subject=1]` does."""
    own_samples = run.algorithm == "select_samples" and name.endswith(f"[{','.join(map(clip, run.params['where']))}]")
    return own_samples and not any(note.caution for note in run.notes)


class Section(NamedTuple):
    """One job. Its inputs may be left out, at the cost of the figures that need them."""

    provenance: Provenance
    inputs: Mapping[str, Kind | list[Kind]]
    outputs: Mapping[str, Kind]
    name: str = ""
    """The step's name, in a study of several."""

    @classmethod
    def of(cls, result: Result, name: str = "") -> "Section":
        return cls(result.provenance, result.inputs, result.outputs, name)
