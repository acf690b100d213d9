"""Routes for what the service offers: algorithms, preset pipelines and reference data."""

from functools import cache
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from genetempo.api import schemas
from genetempo.api.context import Context
from genetempo.core import catalogue
from genetempo.core.algorithm import Algorithm, Port
from genetempo.core.pipelines.definition import PRESETS, Definition, Step
from genetempo.core.pipelines.graph import Graph
from genetempo.services import references

router = APIRouter(prefix="/v1", tags=["catalogue"])


class PortInfo(BaseModel):
    name: str
    kinds: list[str]
    many: bool
    optional: bool
    description: str

    @classmethod
    def of(cls, port: Port, **changes: Any) -> "PortInfo":
        return cls(**vars(port) | {"kinds": port.accepted} | changes)


class AlgorithmInfo(BaseModel):
    name: str
    subject: str
    version: int
    summary: str
    description: str
    inputs: list[PortInfo]
    params: dict[str, Any] = Field(description="A JSON Schema.")
    outputs: list[PortInfo]
    citations: list[str]


class AlgorithmList(BaseModel):
    items: list[AlgorithmInfo]


class Preset(BaseModel):
    name: str
    title: str
    description: str
    inputs: list[PortInfo]
    steps: dict[str, Step]


class PresetList(BaseModel):
    items: list[Preset]


class ReferenceList(BaseModel):
    items: list[schemas.Dataset]


@cache
def _algorithm_info(algorithm: Algorithm) -> AlgorithmInfo:
    return AlgorithmInfo(
        name=algorithm.name,
        subject=next(
            (subject.TITLE for subject in catalogue.SUBJECTS if algorithm.name in subject.ALGORITHMS), "Other"
        ),
        version=algorithm.version,
        summary=algorithm.summary,
        description=algorithm.doc,
        inputs=[PortInfo.of(port) for port in algorithm.inputs],
        params=algorithm.params.model_json_schema(),
        outputs=[PortInfo.of(port, kinds=[kind.kind for kind in port.kinds]) for port in algorithm.outputs],
        citations=algorithm.citations,
    )


@cache
def _preset(name: str) -> Preset:
    written = Definition.load(name)
    ports = Graph(written.steps).inputs
    inputs = [PortInfo.of(ports[port], description=text) for port, text in written.about.items()]
    return Preset(name=name, title=written.title, description=written.description, inputs=inputs, steps=written.steps)


@router.get("/algorithms")
def list_algorithms(_: Context) -> AlgorithmList:
    """Each algorithm's inputs, parameters and outputs."""
    return AlgorithmList(items=list(map(_algorithm_info, catalogue.algorithms())))


@router.get("/presets")
def list_presets(_: Context) -> PresetList:
    """The pipelines that come with genetempo."""
    return PresetList(items=list(map(_preset, PRESETS)))


@router.get("/references", response_model=ReferenceList)
def list_references(call: Context) -> Any:
    """The data sets that the operator has published. Their `reference` serves wherever an id does."""
    return {"items": [schemas.dataset_body(row) for row in references.published(call.service)]}
