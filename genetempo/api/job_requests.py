"""The body of `POST /v1/jobs`: one typed form for each algorithm, from its declaration."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from genetempo.api.schemas import DatasetId, one_of
from genetempo.core import catalogue
from genetempo.core.algorithm import Algorithm
from genetempo.services.jobs import Submission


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


JobRequest: Any = one_of(map(_job_request, catalogue.algorithms()), "algorithm")
