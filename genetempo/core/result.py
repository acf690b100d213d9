"""What an algorithm returns to a library caller, and the record of how it was made."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from genetempo.core.journal import Note
from genetempo.core.kinds import Kind, each_input
from genetempo.core.kinds.archive import digest
from genetempo.core.kinds.base import notebook_html

if TYPE_CHECKING:
    from genetempo.core.algorithm import Algorithm


class Timings(BaseModel):
    finished_at: datetime
    wall_seconds: float
    compute_seconds: float | None = Field(default=None, description="Summed over the service's shards.")


class Provenance(BaseModel):
    """All that is needed to repeat a result and to cite it."""

    algorithm: str
    algorithm_version: int
    params: dict[str, Any] = Field(description="Every parameter, with the values chosen for those left open.")
    seed: int | None
    inputs: dict[str, str | list[str]] = Field(description="The SHA-256 of each input, as a .gt file.")
    outputs: dict[str, str] = Field(description="The SHA-256 of each output, as a .gt file.")
    notes: list[Note]
    versions: dict[str, str]
    timings: Timings
    citations: list[str]


def provenance(algorithm: "Algorithm", params: Mapping[str, Any], **facts: Any) -> Provenance:
    return Provenance(
        algorithm=algorithm.name,
        algorithm_version=algorithm.version,
        params=dict(params),
        seed=params.get("seed"),
        versions=library_versions(),
        citations=algorithm.citations,
        **facts,
    )


@cache
def library_versions() -> dict[str, str]:
    packages = ("genetempo", "numpy", "scipy", "numba", "polars", "highspy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


@dataclass(frozen=True, repr=False)
class Result:
    """Each output is an attribute: `result.modules`. One that needed an input which was not given is None."""

    algorithm: "Algorithm"
    inputs: Mapping[str, Any]
    requested: dict[str, Any]
    """The parameters as they were asked for. `params` also has the values chosen for those left open."""
    params: dict[str, Any]
    outputs: dict[str, Kind]
    notes: list[Note]
    timings: Timings

    def __getattr__(self, name: str) -> Any:
        if "algorithm" in vars(self) and any(port.name == name for port in self.algorithm.outputs):
            return self.outputs.get(name)
        raise AttributeError(f"The result has no output {name!r}. It has: {', '.join(vars(self).get('outputs', ()))}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.outputs]

    def __repr__(self) -> str:
        outputs = [f"  .{name}: {value!r}" for name, value in self.outputs.items()]
        return "\n".join([f"Result of {self.algorithm.name}", *outputs, *(f"  {n.message}" for n in self.notes)])

    def _repr_html_(self) -> str:
        return notebook_html(self)

    @cached_property
    def provenance(self) -> Provenance:
        return provenance(
            self.algorithm,
            self.params,
            inputs=each_input(self.inputs, digest),
            outputs=each_input(self.outputs, digest),
            notes=self.notes,
            timings=self.timings,
        )
