"""How a pipeline's steps feed each other, checked by kind before anything runs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from genetempo.core import catalogue
from genetempo.core.algorithm import Port
from genetempo.core.errors import InputError, examples
from genetempo.core.kinds import KINDS, items_of
from genetempo.core.pipelines.definition import NAME, NAME_RULE, SOURCE_RULE, Step


class Link(NamedTuple):
    """What feeds a port: the `output` of a `step`, or without a step the pipeline's input of that name."""

    port: Port
    step: str | None
    output: str

    @property
    def source(self) -> str:
        return f"{self.step}.{self.output}" if self.step else self.output

    @property
    def is_divided(self) -> bool:
        """Whether each repeat of the step gets only its own samples."""
        return self.port.accepted == ["expression"] and not self.port.many


class Graph:
    def __init__(self, steps: Mapping[str, Step]) -> None:
        self.steps = steps
        self.algorithms, self.links = {}, {}
        for name, step in steps.items():
            with in_step(name):
                self.algorithms[name] = catalogue.find(step.algorithm)
                self.algorithms[name].parse(step.params)
        for name in steps:
            with in_step(name):
                self.links[name] = self._links(name)
        feeders = {name: [link.step for link in links if link.step] for name, links in self.links.items()}
        try:
            self.order = list(TopologicalSorter(feeders).static_order())
        except CycleError as cycle:
            raise _refusal(f"These steps feed each other in a circle: {' → '.join(cycle.args[1])}.", "/steps") from None
        self.inputs = self._inputs()

    def check_names(self, given: Iterable[str]) -> None:
        if unused := [name for name in given if name not in self.inputs]:
            message = f"No step reads the input {examples(unused)}. The inputs are: {', '.join(self.inputs) or 'none'}."
            raise _refusal(message, f"/inputs/{unused[0]}")

    def check_inputs(self, given: Mapping[str, Any]) -> None:
        """`given` holds the description of each input, or a list of them."""
        self.check_names(given)
        for name, port in self.inputs.items():
            pointer = f"/inputs/{name}"
            if not given.get(name) and not port.optional:
                raise InputError("missing_input", f"The pipeline needs the input {name}.", pointer=pointer)
            if isinstance(given.get(name), list) and not port.many:
                raise InputError("wrong_kind", f"The input {name} takes one data set, not a list.", pointer=pointer)
            for description in items_of(given.get(name, [])):
                if description.kind not in port.accepted:
                    message = f"The input {name} must be of kind {' or '.join(port.accepted)}, not {description.kind}."
                    raise InputError("wrong_kind", message, pointer=pointer)

    def origin(self, name: str) -> str | None:
        """The input whose samples reach a step, if they come by one chain of steps that are not repeated."""
        links = self.links[name]
        matrices = [link for link in links if link.is_divided]
        if [link.port.name for link in matrices] != ["expression"]:
            return None
        if any(link.step and self.steps[link.step].columns for link in links):
            return None
        return self.origin(matrices[0].step) if matrices[0].step else matrices[0].output

    def _links(self, name: str) -> list[Link]:
        step, ports = self.steps[name], {port.name: port for port in self.algorithms[name].inputs}
        if unknown := [port for port in step.inputs if port not in ports]:
            message = f"{step.algorithm} has no input {examples(unknown)}. It has: {', '.join(ports) or 'none'}."
            raise _refusal(message, f"/inputs/{unknown[0]}")
        links = []
        for port in ports.values():
            sources, pointer = items_of(step.inputs.get(port.name, [])), f"/inputs/{port.name}"
            if not sources and not port.optional:
                raise InputError("missing_input", f"{step.algorithm} needs the input {port.name}.", pointer=pointer)
            if len(sources) > 1 and not port.many:
                raise InputError(
                    "wrong_kind", f"The input {port.name} takes one data set, not a list.", pointer=pointer
                )
            links += [self._link(step, port, source, pointer) for source in sources]
        alike = any(link.step and self.steps[link.step].columns == step.columns for link in links)
        if step.columns and not alike and not any(link.is_divided for link in links):
            raise _refusal(
                "It has for_each, but reads neither an expression nor a step that has the same.", "/for_each"
            )
        return links

    def _link(self, step: Step, port: Port, source: str, pointer: str) -> Link:
        feeder, _, output = source.partition(".")
        if names_stored_data(source) or (re.match(NAME, source) and source not in self.steps):
            return Link(port, None, source)
        if feeder not in self.steps:
            missing = f"There is no step {feeder!r}. The steps are: {', '.join(self.steps)}. {SOURCE_RULE}"
            raise _refusal(missing if output else f"{source!r} cannot be an input. {NAME_RULE}", pointer)
        outputs = {made.name: made for made in self.algorithms[feeder].outputs}
        if output not in outputs:
            choices = ", ".join(f"{feeder}.{name}" for name in outputs)
            raise _refusal(f"{source!r} is no output. Choose from: {choices}.", pointer)
        if not issubclass(outputs[output].kinds[0], port.kinds):
            message = f"The input {port.name} must be of kind {' or '.join(port.accepted)}, but {source} is"
            raise InputError("wrong_kind", f"{message} {outputs[output].kinds[0].kind}.", pointer=pointer)
        if self.steps[feeder].columns not in ([], step.columns) and not port.many:
            message = f"{feeder} is repeated, but {port.name} takes one data set. Give this step the same for_each."
            raise _refusal(message, pointer)
        return Link(port, feeder, output)

    def _inputs(self) -> dict[str, Port]:
        """Each of the pipeline's inputs must suit every step that reads it."""
        readers: dict[str, list[tuple[Step, Port]]] = {}
        for name, links in self.links.items():
            for link in links:
                if link.step is None:
                    readers.setdefault(link.output, []).append((self.steps[name], link.port))
        inputs = {}
        for name, uses in readers.items():
            kinds = tuple(kind for kind in KINDS.values() if all(issubclass(kind, port.kinds) for _, port in uses))
            if not kinds:
                raise _refusal(f"No kind of data suits every step that reads the input {name}.", f"/inputs/{name}")
            # A file is read as modules only if a step asks for them, and then must be, or it would lose its scores.
            declared = {kind for _, port in uses for kind in port.kinds}
            kinds = tuple(kind for kind in kinds if kind in declared)
            many = all(port.many or (step.columns and port.accepted == ["expression"]) for step, port in uses)
            optional = all(port.optional or step.optional for step, port in uses)
            inputs[name] = Port(name, kinds, many, optional, uses[0][1].description)
        return inputs


def names_stored_data(source: str) -> bool:
    """Whether it is a service's data set, by its id or as `name@version`."""
    return bool(re.fullmatch(r"ds_[0-9a-f]+|[\w-]+@[\w.-]+", source))


@contextmanager
def in_step(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise step_error(name, error) from None


def step_error(name: str, error: InputError) -> InputError:
    """The same error, saying where. It keeps its class, which tells a refusal from a service's passing trouble."""
    placed = copy(error)
    placed.message = f"Step {name}: {error.message}"
    placed.args, placed.pointer = (placed.message,), f"/steps/{name.partition('[')[0]}{error.pointer or ''}"
    return placed


def _refusal(message: str, pointer: str) -> InputError:
    return InputError("invalid_pipeline", message, pointer=pointer)
