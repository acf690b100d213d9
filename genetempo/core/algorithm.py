"""`@algorithm`: a function's signature and docstring, turned into everything that the interfaces need."""

import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import update_wrapper
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from genetempo.core import blas
from genetempo.core.citations import CITATIONS
from genetempo.core.errors import InputError, bad_parameter
from genetempo.core.journal import journal
from genetempo.core.kinds import KINDS, Description, Kind, each_input, items_of
from genetempo.core.result import Result, Timings
from genetempo.core.sharded import Progress, Sharded, available_threads, run_plan

Seed = Annotated[
    int, Field(ge=0, lt=2**63, description="Seeds everything random. The same seed gives the same result.")
]

Request = SimpleNamespace
"""What a check or a cost estimate sees: each input's description and each parameter, by name."""


class Cost(NamedTuple):
    """A rough forecast for one core."""

    seconds: float | None  # None if unknown
    memory_bytes: float


@dataclass(frozen=True)
class Port:
    """A named input or output."""

    name: str
    kinds: tuple[type[Kind], ...]
    many: bool = False
    optional: bool = False
    description: str = ""

    @classmethod
    def declared(cls, name: str, hint: Any) -> "Port":
        hint, description = get_args(hint) if get_origin(hint) is Annotated else (hint, "")
        choices = _choices(hint)
        optional, many = NoneType in choices, get_origin(choices[0]) is list
        if many:
            choices = _choices(get_args(choices[0])[0])
        return cls(name, tuple(kind for kind in choices if kind is not NoneType), many, optional, description)

    @property
    def accepted(self) -> list[str]:
        """The names of the kinds that fit: modules fit wherever gene sets do."""
        return [name for name, kind in KINDS.items() if issubclass(kind, self.kinds)]


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


class Algorithm:
    """A declared analysis. Calling it is the library interface; the service uses `validate` and `plan`."""

    def __init__(
        self,
        function: Callable[..., Any],
        version: int,
        cite: Sequence[str],
        check: Callable[[Request], None],
        cost: Callable[[Request], Cost],
    ) -> None:
        update_wrapper(self, function)
        self.name, self.version = function.__name__, version
        self.doc = inspect.getdoc(function) or ""
        self.summary = self.doc.partition("\n")[0]
        self.citations = [CITATIONS[key] for key in cite]
        self._function, self._check, self._cost = function, check, cost

        hints = get_type_hints(function, include_extras=True)
        arguments = inspect.signature(function).parameters.values()
        self.inputs = [Port.declared(a.name, hints[a.name]) for a in arguments if a.kind is not a.KEYWORD_ONLY]
        fields: dict[str, Any] = {
            a.name: (hints[a.name], ... if a.default is a.empty else a.default)
            for a in arguments
            if a.kind is a.KEYWORD_ONLY
        }
        self.title = self.name.title().replace("_", "")
        config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=100_000)
        self.params: type[BaseModel] = create_model(f"{self.title}Params", __config__=config, **fields)

        returned = hints["return"]
        if get_origin(returned) is Sharded:
            (returned,) = get_args(returned)
        outputs = {returned.kind: returned} if issubclass(returned, Kind) else get_type_hints(returned)
        self.outputs = [Port.declared(name, hint) for name, hint in outputs.items()]

    def __repr__(self) -> str:
        return f"<algorithm {self.name}: {self.summary}>"

    def __reduce__(self) -> str:
        """Pickled by name, as functions are, so that a process pool can return results."""
        return self.name

    def __call__(self, *inputs: Any, threads: int | None = None, **arguments: Any) -> Result:
        if len(inputs) > len(self.inputs):
            raise TypeError(f"{self.name} takes {len(self.inputs)} inputs; give its parameters by name.")
        given = {port.name: value for port, value in zip(self.inputs, inputs, strict=False)}
        given |= {port.name: arguments.pop(port.name) for port in self.inputs if port.name in arguments}
        return self.run(given, arguments, threads=threads)

    def run(
        self,
        inputs: Mapping[str, Any],
        params: Mapping[str, Any],
        *,
        threads: int | None = None,
        report: Callable[[Progress], None] = lambda _: None,
    ) -> Result:
        """Check the request and run it here, on threads."""
        started = time.perf_counter()
        if threads is not None and threads < 1:
            raise InputError("invalid_parameter", f"threads must be 1 or more, not {threads}.")
        valid, _ = self.validate(each_input(inputs, self._describe), params)
        with journal() as written, blas.one_thread():
            outputs = self.name_outputs(run_plan(self.plan(inputs, valid), threads or available_threads(), report))
        timings = Timings(finished_at=datetime.now(UTC), wall_seconds=time.perf_counter() - started)
        return Result(self, inputs, valid, written.resolve(valid), outputs, written.notes, timings)

    def validate(self, described: Mapping[str, Any], params: Mapping[str, Any]) -> tuple[dict[str, Any], Cost]:
        """Refuse what the inputs' descriptions show to be wrong. Return all parameters, as JSON, and the cost."""
        for port in self.inputs:
            self._check_input(port, described.get(port.name))
        parsed = self.parse(params)
        request = Request(**{port.name: described.get(port.name) for port in self.inputs}, **dict(parsed))
        self._check(request)
        return parsed.model_dump(mode="json"), self._cost(request)

    def parse(self, params: Mapping[str, Any]) -> BaseModel:
        try:
            return self.params.model_validate(params)
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            name = str(fault["loc"][0])
            reason = fault["msg"]
            if fault["type"] == "extra_forbidden":
                reason = f"{self.name} has no such parameter. It has: {', '.join(self.params.model_fields)}"
            raise bad_parameter(name, f"Parameter {name}: {reason}.") from None

    def plan(self, inputs: Mapping[str, Any], params: Mapping[str, Any]) -> Any:
        """Call the function on a validated request: its outputs, or a `Sharded` plan for them."""
        return self._function(*(inputs.get(port.name) for port in self.inputs), **dict(self.params(**params)))

    def name_outputs(self, returned: Any) -> dict[str, Kind]:
        values = [returned] if isinstance(returned, Kind) else returned
        return {port.name: value for port, value in zip(self.outputs, values, strict=True) if value is not None}

    def _describe(self, value: Any) -> Description:
        if not isinstance(value, Kind):
            message = f"{self.name} takes data from genetempo.read(...), not a {type(value).__name__}."
            raise InputError("wrong_kind", message)
        return value.description

    def _check_input(self, port: Port, given: Description | list[Description] | None) -> None:
        pointer, wanted = f"/inputs/{port.name}", " or ".join(port.accepted)
        if not given:
            if not port.optional:
                raise InputError("missing_input", f"{self.name} needs the input {port.name}.", pointer=pointer)
            return
        if isinstance(given, list) != port.many:
            shape = "a list of data sets" if port.many else "one data set, not a list"
            raise InputError("wrong_kind", f"The input {port.name} takes {shape}.", pointer=pointer)
        for description in items_of(given):
            if description.kind not in port.accepted:
                message = f"The input {port.name} must be of kind {wanted}, not {description.kind}."
                raise InputError("wrong_kind", message, pointer=pointer)


def _in_proportion(request: Request) -> Cost:
    """Without an estimate of its own, an algorithm is taken to make a few passes over a few copies of its inputs."""
    given = (item for value in vars(request).values() for item in items_of(value))
    cells = sum(item.cells for item in given if isinstance(item, Description))
    return Cost(seconds=0.01 + 1.2e-7 * cells if cells else None, memory_bytes=40 * cells)


def algorithm(
    *,
    version: int,
    cite: Sequence[str] = (),
    check: Callable[[Request], None] = lambda _: None,
    cost: Callable[[Request], Cost] = _in_proportion,
) -> Callable[[Callable[..., Any]], Algorithm]:
    """Declare an algorithm.

    Positional arguments are inputs and keyword-only ones are parameters. The function returns a kind, a NamedTuple
    of kinds, or a `Sharded` plan for either. Raise `version` whenever the same request would give another result.
    `check` raises `InputError` for a request that cannot work. It and `cost` run at submission, without the data.
    """
    return lambda function: Algorithm(function, version, cite, check, cost)
