"""Run a pipeline in this process: the library's and the command's way."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

from genetempo.core import catalogue
from genetempo.core.errors import InputError
from genetempo.core.formats.file_input import FileInput, for_port
from genetempo.core.kinds import Kind, each_input, items_of
from genetempo.core.pipelines.definition import Definition, path_of
from genetempo.core.pipelines.finished import FinishedSteps
from genetempo.core.pipelines.graph import Graph
from genetempo.core.pipelines.schedule import UNDER_WAY, Data, Run, Schedule, Started, progress, start
from genetempo.core.pipelines.study import Study
from genetempo.core.result import Result
from genetempo.core.sharded import Progress, available_threads

_REPORT_SECONDS = 0.2


def pipeline(
    source: str | os.PathLike[str] | Mapping[str, Any],
    inputs: Mapping[str, Kind | list[Kind] | None] = {},
    *,
    params: Mapping[str, Mapping[str, Any]] | None = None,
    for_each: str | list[str] | None = None,
    keep_in: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> Study:
    """Run a preset, a pipeline file or a mapping like one, on data from `genetempo.read`.

    Inputs that are not given are read from the files that the pipeline names; give None to leave one out.
    `params` changes parameters, by step, and `for_each` what the repeated steps are repeated for. A step that fails
    does not raise: what depends on it is skipped, and `problems` says so. With `keep_in`, finished steps are kept in
    that folder, and are not run again.
    """
    if not isinstance(inputs, Mapping) or not all(
        isinstance(data, Kind) for value in inputs.values() if value is not None for data in items_of(value)
    ):
        raise InputError("wrong_kind", 'A pipeline takes data by name: {"expression": genetempo.read(...)}.')
    definition = Definition.load(source).adjusted(params or {}, for_each)
    given = each_input(inputs, _data)
    (graph := Graph(definition.steps)).check_names([*given, *definition.inputs])
    folder = Path() if isinstance(source, Mapping) else path_of(source).parent
    named = {name: definition.files(name, folder) for name in definition.inputs if name not in inputs}
    given |= each_input({name: for_port(graph.inputs[name], files) for name, files in named.items() if files}, _read)
    finished = FinishedSteps(Path(keep_in) if keep_in else None)
    return Runner(finished, threads or available_threads()).run(definition, given)


class Runner:
    """Runs one study, its steps side by side."""

    def __init__(
        self, finished: FinishedSteps, threads: int, report: Callable[[Progress], None] = lambda _: None
    ) -> None:
        self._finished, self._threads, self._report = finished, threads, report
        self._started: dict[str, Started] = {}
        self._results: dict[str, Result] = {}
        self._reused: set[str] = set()
        self._fractions: dict[str, float] = {}
        self._stopped = False

    def run(self, definition: Definition, inputs: Mapping[str, Any]) -> Study:
        start(graph := Graph(definition.steps), inputs, _validate)
        pool, running = ThreadPoolExecutor(self._threads), dict[Future[tuple[Result, bool]], str]()
        try:
            while not (schedule := Schedule(graph, inputs, self._started)).ended:
                for run in schedule.ready:
                    self._started[run.name] = Started("running")
                    running[pool.submit(self._compute, run)] = run.name
                while not (done := wait(running, _REPORT_SECONDS, FIRST_COMPLETED).done):
                    self._report(self._progress(schedule.runs, next(iter(running.values()))))
                for future in done:
                    self._end(running.pop(future), future)
        finally:
            self._stopped = True
            pool.shutdown(wait=False, cancel_futures=True)
        results = {run.name: self._results[run.name] for run in schedule.runs if run.name in self._results}
        return Study(definition.title, schedule.runs, results, self._reused)

    def _compute(self, run: Run) -> tuple[Result, bool]:
        def report(at: Progress) -> None:
            if self._stopped:  # Ctrl-C reaches only the main thread
                raise CancelledError
            self._fractions[run.name] = at.fraction

        algorithm = catalogue.find(run.algorithm)
        compute = partial(algorithm.run, run.handles, run.params, threads=self._threads, report=report)
        return self._finished.get_or_run(algorithm, run.handles, run.params, compute)

    def _end(self, name: str, future: Future[tuple[Result, bool]]) -> None:
        try:
            self._results[name], reused = future.result()
        except InputError as error:
            self._started[name] = Started("failed", error=error)
        else:
            self._started[name] = Started("succeeded", each_input(self._results[name].outputs, _data))
            if reused:
                self._reused.add(name)

    def _progress(self, runs: list[Run], stage: str) -> Progress:
        done = [(run.step, self._fractions.get(run.name, 0) if run.state in UNDER_WAY else 1.0) for run in runs]
        return Progress(stage, sum(run.state not in UNDER_WAY for run in runs), len(runs), progress(done))


def _data(data: Kind) -> Data:
    return Data(data, data.description)


def _read(file: FileInput) -> Data:
    return Data(data := file.read(), data.description, file.name)


def _validate(run: Run) -> None:
    catalogue.find(run.algorithm).validate(each_input(run.inputs or {}, lambda data: data.description), run.params)
