"""What a pipeline returns to a library caller."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from genetempo.core.errors import examples
from genetempo.core.kinds.base import notebook_html
from genetempo.core.pipelines.schedule import Run
from genetempo.core.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Study(Mapping[str, Result]):
    """`study["cluster"]` is a step's result, and `study["cluster[subject=3]"]` that of one repeat."""

    title: str
    runs: list[Run]
    results: dict[str, Result]
    """Also of the runs that only pick a repeat's samples."""
    reused: set[str]
    """The runs that had finished before."""

    def __getitem__(self, name: str) -> Result:
        if name not in self.results:
            message = f"There is no result {name!r}. There is: {examples(list(self), 20)}."
            raise KeyError(" ".join([message, *self.problems]))
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return (run.name for run in self.runs if run.step and run.name in self.results)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def repeats(self, step: str) -> dict[str, Result]:
        """The results of a repeated step, by their values: `{"wt": ..., "mut": ...}`."""
        if not (runs := [run for run in self.runs if run.step == step and run.label]):
            raise KeyError(" ".join([f"The step {step!r} has no repeats.", *self.problems]))
        return {run.label: self[run.name] for run in runs if run.name in self.results}

    @property
    def problems(self) -> list[str]:
        """The steps that failed or were skipped, each with its reason."""
        return [problem(run.name, run.state, run.error.message) for run in self.runs if run.error]

    @property
    def succeeded(self) -> bool:
        return not any(run.went_wrong for run in self.runs)

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def __repr__(self) -> str:
        done = [f"  [{name!r}]: {', '.join(result.outputs)}" for name, result in self.items()]
        return "\n".join([self.title, *done, *(f"  {line}" for line in self.problems)])


def problem(name: str, state: str, reason: str) -> str:
    return f"{name} {'failed' if state == 'failed' else f'was {state}'}. {reason}".strip()
