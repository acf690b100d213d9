"""The body of `POST /v1/jobs`: one typed form for each algorithm, from its declaration."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from genetempo.api.schemas import DatasetId, one_of
from genetempo.core import catalogue
from genetempo.core.algorithm import Algorithm
from genetempo.services.jobs import Submission

_EXAMPLE_IDS = ["ds_06647d0c8a1b2c5e0f9a3b7d41", "ds_06647d0c8f33e09c24d7a1e6b8"]


def _job_request(algorithm: Algorithm) -> type[BaseModel]:
    ports: dict[str, Any] = {}
    for port in algorithm.inputs:
        ids: Any = Annotated[list[DatasetId], Field(min_length=1, max_length=1000)] if port.many else DatasetId
        described = f"A data set of kind {' or '.join(port.accepted)}. {port.description}".strip()
        ports[port.name] = (
            (ids | None, Field(default=None, description=described))
            if port.optional
            else (ids, Field(description=described))
        )
    tag: Any = Literal[algorithm.name]
    inputs = create_model(f"{algorithm.title}Inputs", __config__=ConfigDict(extra="forbid"), **ports)
    return create_model(
        f"{algorithm.title}Job",
        __base__=Submission,
        __doc__=algorithm.doc,
        algorithm=(tag, ...),
        inputs=(inputs, _optional_if_empty(inputs)),
        params=(algorithm.params, _optional_if_empty(algorithm.params)),
    )


def _optional_if_empty(model: type[BaseModel]) -> Any:
    # A factory, because a model as a default makes client generators drop the endpoint.
    return ... if any(field.is_required() for field in model.model_fields.values()) else Field(default_factory=model)


def examples() -> dict[str, Any]:
    """By its model's name, a request for each algorithm whose required parameters have examples."""
    return {
        f"{algorithm.title}Job": _example(algorithm)
        for algorithm in catalogue.algorithms()
        if all(field.examples for field in algorithm.params.model_fields.values() if field.is_required())
    }


def _example(algorithm: Algorithm) -> dict[str, Any]:
    """The inputs that it needs, and every parameter that has a default."""
    fields = algorithm.params.model_fields.items()
    required = {name: field.examples[0] for name, field in fields if field.is_required() and field.examples}
    ports = [port for port in algorithm.inputs if not port.optional]
    return {
        "algorithm": algorithm.name,
        "inputs": {port.name: _EXAMPLE_IDS if port.many else _EXAMPLE_IDS[0] for port in ports},
        "params": algorithm.parse(required).model_dump(mode="json", exclude_none=True),
    }


JobRequest: Any = one_of(map(_job_request, catalogue.algorithms()), "algorithm")
