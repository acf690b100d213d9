"""Run a pipeline in this process: the library's and the command's way."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genetempo.core import catalogue
from genetempo.core.errors import InputError, examples
from genetempo.core.kinds import Kind, each_input, items_of
from genetempo.core.kinds.base import notebook_html
from genetempo.core.pipelines.definition import Definition
from genetempo.core.pipelines.finished import FinishedSteps
from genetempo.core.pipelines.graph import Graph, step_error
from genetempo.core.pipelines.schedule import UNDER_WAY, Data, Run, Schedule, Started, progress
from genetempo.core.result import Result
from genetempo.core.sharded import Progress, available_threads


@dataclass(frozen=True, repr=False)
class Study:
    """`study["cluster"]` is a step's result, and `study["cluster[subject=3]"]` that of one repeat."""

    title: str
    runs: list[Run]
    results: dict[str, Result]

    def __getitem__(self, name: str) -> Result:
        if name not in self.results:
            raise KeyError(
                f"There is no result {name!r}. There is: {examples(self.results, 20)}. {self.problems or ''}"
            )
        return self.results[name]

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
        done = [f"  [{name!r}]: {', '.join(result.outputs)}" for name, result in self.results.items()]
        return "\n".join([self.title, *done, *(f"  {line}" for line in self.problems)])


def problem(name: str, state: str, reason: str) -> str:
    return f"{name} {'failed' if state == 'failed' else f'was {state}'}. {reason}".strip()


def pipeline(
    source: str | os.PathLike[str] | Mapping[str, Any],
    inputs: Mapping[str, Kind | list[Kind]] | None = None,
    *,
    params: Mapping[str, Mapping[str, Any]] | None = None,
    for_each: str | list[str] | None = None,
    keep_in: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Study:
    """Run a preset, a pipeline file or a mapping like one, on data from `genetempo.read`.

    `params` changes parameters, by step, and `for_each` what the repeated steps are repeated for. A step that fails
    does not raise: what depends on it is skipped, and `problems` says so. With `keep_in`, finished steps are kept in
    that folder, and are not run again.
    """
    if not all(
        isinstance(data, Kind) for value in (inputs or {}).values() for data in items_of(value) if data is not None
    ):
        raise InputError("wrong_kind", "A pipeline takes data from genetempo.read(...).")
    definition = Definition.load(source).adjusted(params or {}, for_each)
    given = each_input(inputs or {}, lambda data: Data(data, data.description))
    return run_study(
        definition, given, FinishedSteps(Path(keep_in) if keep_in else None), threads or available_threads()
    )


def run_study(
    definition: Definition,
    inputs: Mapping[str, Any],
    finished: FinishedSteps,
    threads: int,
    report: Callable[[Progress], None] = lambda _: None,
) -> Study:
    graph = Graph(definition.steps)
    graph.check_inputs(each_input(inputs, lambda data: data.description))
    started: dict[str, Started] = {}
    results: dict[str, Result] = {}
    running: dict[Future[Result], str] = {}
    _check_first(Schedule(graph, inputs, started))
    pool = ThreadPoolExecutor(threads)
    try:
        while not (schedule := Schedule(graph, inputs, started)).ended:
            for run in schedule.ready:
                request = (
                    catalogue.find(run.algorithm),
                    each_input(run.inputs or {}, lambda data: data.handle),
                    run.params,
                )
                running[pool.submit(finished.get_or_run, *request, threads)] = run.name
                started[run.name] = Started("running")
            ended = [float(run.state not in UNDER_WAY) for run in schedule.runs]
            fraction = progress(zip((run.step for run in schedule.runs), ended, strict=True))
            report(Progress(next(iter(running.values())), int(sum(ended)), len(ended), fraction))
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name = running.pop(future)
                try:
                    results[name] = future.result()
                except InputError as error:
                    started[name] = Started("failed", error=error)
                else:
                    outputs = each_input(results[name].outputs, lambda data: Data(data, data.description))
                    started[name] = Started("succeeded", outputs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return Study(
        definition.title, schedule.runs, {run.name: results[run.name] for run in schedule.runs if run.name in results}
    )


def _check_first(schedule: Schedule) -> None:
    """Refuse what can be seen to be wrong before anything has run."""
    for run in schedule.runs:
        try:
            if run.state == "failed" and run.error:
                raise run.error
            if run.inputs is not None:
                catalogue.find(run.algorithm).validate(
                    each_input(run.inputs, lambda data: data.description), run.params
                )
        except InputError as error:
            raise step_error(run.name, error) from None
