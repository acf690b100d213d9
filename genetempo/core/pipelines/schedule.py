"""From how far a pipeline has got to what can run next. It keeps no state, so it gives the same after a restart."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple, TypeVar

from genetempo.core.errors import InputError
from genetempo.core.kinds import each_input, items_of
from genetempo.core.pipelines.graph import Graph, Link, in_step
from genetempo.core.pipelines.repeats import Repeat, over_files, over_samples, varying_columns

RunState = Literal["waiting", "queued", "running", "succeeded", "failed", "cancelled", "skipped"]
T = TypeVar("T")
UNDER_WAY = ("waiting", "queued", "running")


class Data(NamedTuple):
    handle: Any
    """Whatever the runner knows the data by."""
    description: Any
    name: str = ""


class Started(NamedTuple):
    """What the runner knows of a run that it took up."""

    state: RunState
    outputs: Mapping[str, Data] = {}
    error: InputError | None = None


@dataclass
class Run:
    """A step, one repeat of it, or the choice of samples for a repeat."""

    name: str
    step: str | None
    algorithm: str
    label: str = ""
    state: RunState = "waiting"
    inputs: dict[str, Any] | None = None
    """Set while it is ready to be taken up."""
    params: dict[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, Data] = field(default_factory=dict)
    error: InputError | None = None
    """Why it failed or was skipped."""

    @property
    def handles(self) -> dict[str, Any]:
        return each_input(self.inputs or {}, lambda data: data.handle)

    def record(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("name", "step", "algorithm", "state")}
        return facts | {"error": as_failure(self.error)}

    @property
    def went_wrong(self) -> bool:
        """A step that had nothing to work on is skipped too, but then nothing is wrong."""
        return self.state in ("failed", "cancelled") or (self.error is not None and self.error.code == "step_failed")


class _StoppedError(Exception):
    """A run cannot start: for now, or with an error, for good."""

    def __init__(self, state: RunState, error: InputError | None = None) -> None:
        self.state, self.error = state, error


class Schedule:
    """`runs` lists all that is known to be needed, each after those that feed it."""

    def __init__(self, graph: Graph, inputs: Mapping[str, Any], started: Mapping[str, Started]) -> None:
        self._graph, self._started = graph, started
        # A list of one matrix is that matrix, to be divided by its sample sheet.
        self._inputs = {
            name: items[0] if len(items := items_of(given)) == 1 else items for name, given in inputs.items()
        }
        self._runs: dict[str, Run] = {}
        self._repeats: dict[str, list[Repeat]] = {}
        for name in graph.order:
            self._add_step(name)
        self.runs = list(self._runs.values())
        self.ready = [run for run in self.runs if run.inputs is not None]
        self.ended = not any(run.state in UNDER_WAY for run in self.runs)

    def _add_step(self, name: str) -> None:
        step = self._graph.steps[name]
        try:
            if step.columns:
                self._repeats[name] = self._find_repeats(name)
        except _StoppedError as stop:
            self._runs[name] = Run(name, name, step.algorithm, state=stop.state, error=stop.error)
            return
        repeats: Iterable[Repeat | None] = self._repeats.get(name) or [None]
        for repeat in repeats:
            run = Run(_run_name(name, repeat), name, step.algorithm, repeat.label if repeat else "")
            try:
                self._feed(run, name, repeat)
            except _StoppedError as stop:
                run.state, run.error = stop.state, stop.error
            self._add(run)

    def _add(self, run: Run) -> Run:
        if run.name in self._started:
            run.inputs, (run.state, run.outputs, run.error) = None, self._started[run.name]
        return self._runs.setdefault(run.name, run)

    def _find_repeats(self, name: str) -> list[Repeat]:
        links = self._graph.links[name]
        try:
            for link in links:
                if link.step and self._is_alike(name, link.step):
                    if link.step not in self._repeats:
                        self._output(self._runs[link.step], link.output)
                        raise _nothing_to_do(link.source)
                    return self._repeats[link.step]
            matrices = [data for link in links if link.is_divided and (data := self._whole(link))]
            if files := next((data for data in matrices if isinstance(data, list)), None):
                return over_files([data.name for data in files])
            if not matrices:
                raise _nothing_to_do("expression")
            return over_samples(matrices[0].description.sample_frame(), self._graph.steps[name].columns)
        except InputError as error:
            raise _StoppedError("failed", error) from None

    def _is_alike(self, name: str, feeder: str) -> bool:
        return bool(columns := self._graph.steps[feeder].columns) and columns == self._graph.steps[name].columns

    def _feed(self, run: Run, name: str, repeat: Repeat | None) -> None:
        fed: dict[str, list[tuple[Data, str]]] = {}
        stops = []
        for link in self._graph.links[name]:
            try:
                fed.setdefault(link.port.name, []).extend(self._fetch(name, link, repeat))
            except _StoppedError as stop:
                stops.append(stop)
        if stops:
            raise next((stop for stop in stops if stop.error), stops[0])
        algorithm, inputs, run.params = self._graph.algorithms[name], {}, dict(self._graph.steps[name].params)
        for port in algorithm.inputs:
            if given := fed.get(port.name):
                inputs[port.name] = [data for data, _ in given] if port.many else given[0][0]
                labels = [label for _, label in given]
                if port.many and "names" in algorithm.params.model_fields and len(set(labels)) == len(labels):
                    run.params.setdefault("names", labels)
            elif not port.optional:
                sources = " or ".join(link.source for link in self._graph.links[name] if link.port is port)
                raise _nothing_to_do(sources)
        run.inputs = inputs

    def _fetch(self, name: str, link: Link, repeat: Repeat | None) -> list[tuple[Data, str]]:
        """The data for one link, each with its label. What a step did not make is left out."""
        if link.step and self._graph.steps[link.step].columns:
            runs = self._feeders(name, link.step, repeat)
            _raise_first_failure(runs)
            return [(data, run.label) for run in runs if (data := self._output(run, link.output))]
        whole = self._whole(link)
        if whole and repeat and link.is_divided:
            whole = self._share(link, whole, repeat)
        return [(data, link.step or data.name.partition(".")[0] or link.output) for data in items_of(whole or [])]

    def _feeders(self, name: str, feeder: str, repeat: Repeat | None) -> list[Run]:
        """The runs of a repeated step that one run reads: its own repeat's, or all of them."""
        if feeder not in self._repeats:
            return [self._runs[feeder]]
        if not (repeat and self._is_alike(name, feeder)):
            return [self._runs[_run_name(feeder, each)] for each in self._repeats[feeder]]
        if (match := _run_name(feeder, repeat)) not in self._runs:
            message = f"It needs {match}, but the samples of {feeder} give no such repeat."
            raise _StoppedError("failed", InputError("invalid_pipeline", message))
        return [self._runs[match]]

    def _whole(self, link: Link) -> Any:
        return self._output(self._runs[link.step], link.output) if link.step else self._inputs.get(link.output)

    def _share(self, link: Link, whole: Any, repeat: Repeat) -> Data | None:
        """One repeat's part of a matrix, or its file of a list."""
        if isinstance(whole, list):
            if repeat.position is None or repeat.position >= len(whole):
                message = f"The files of {link.source} do not pair off with the repeats of this step."
                raise _StoppedError("failed", InputError("invalid_pipeline", message))
            return whole[repeat.position]
        if not repeat.where:
            return whole
        choice = Run(_run_name(link.source, repeat), None, "select_samples", repeat.label)
        choice.inputs, choice.params = {"expression": whole}, {"where": list(repeat.where)}
        return self._output(self._add(choice), "expression")

    @staticmethod
    def _output(run: Run, output: str) -> Data | None:
        _raise_first_failure([run])
        if run.state in UNDER_WAY:
            raise _StoppedError("waiting")
        return run.outputs.get(output)


def start(graph: Graph, inputs: Mapping[str, Any], take_up: Callable[[Run], T]) -> list[T]:
    """Refuse what can be seen to be wrong before anything has run. `take_up` gets each first run, and may refuse it."""
    graph.check_inputs(each_input(inputs, lambda data: data.description))
    for name, step in graph.steps.items():
        # Steps on the way may drop or merge samples, but cannot make them differ.
        if step.columns and len(given := items_of(inputs.get(graph.origin(name) or "", []))) == 1:
            with in_step(name):
                varying_columns(given[0].description.sample_frame(), step.columns)
    taken = []
    for run in Schedule(graph, inputs, {}).runs:
        with in_step(run.name):
            if run.state == "failed" and run.error:
                raise run.error
            if run.inputs is not None:
                taken.append(take_up(run))
    return taken


def as_failure(error: InputError | None) -> dict[str, str] | None:
    """Why a run or a pipeline stopped, as it is recorded."""
    return None if error is None else {"code": error.code, "message": error.message}


def progress(runs: Iterable[tuple[str | None, float]]) -> float:
    """From each run's step and progress. Every step counts the same, so finding its repeats sets nothing back."""
    steps: dict[str, list[float]] = {}
    for step, done in runs:
        if step is not None:
            steps.setdefault(step, []).append(done)
    return fmean(map(fmean, steps.values()))


def _raise_first_failure(runs: Iterable[Run]) -> None:
    if wrong := next((run for run in runs if run.went_wrong), None):
        cause = wrong.error if wrong.state == "skipped" else None
        raise _StoppedError(
            "skipped", cause or InputError("step_failed", f"It needs {wrong.name}, which did not finish.")
        )


def _nothing_to_do(source: str) -> _StoppedError:
    return _StoppedError("skipped", InputError("nothing_to_do", f"It has nothing to work on without {source}."))


def _run_name(step: str, repeat: Repeat | None) -> str:
    return f"{step}[{repeat.key}]" if repeat else step
