"""The few immutable kinds of data that every algorithm takes and returns."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field

from genetempo.core.kinds.base import Description, Kind, Reading
from genetempo.core.kinds.expression import Expression, ExpressionDescription
from genetempo.core.kinds.gene_sets import GeneSets, GeneSetsDescription
from genetempo.core.kinds.modules import Modules, ModulesDescription
from genetempo.core.kinds.network import Network, NetworkDescription
from genetempo.core.kinds.ontology import Ontology, OntologyDescription
from genetempo.core.kinds.sample_sheet import SampleSheet, SampleSheetDescription
from genetempo.core.kinds.table import Chart, Table, TableDescription

__all__ = [
    "KINDS",
    "AnyDescription",
    "Chart",
    "Description",
    "Expression",
    "GeneSets",
    "Kind",
    "Modules",
    "Network",
    "Ontology",
    "Reading",
    "SampleSheet",
    "Table",
    "each_input",
    "items_of",
]

KINDS: dict[str, type[Kind]] = {
    kind.kind: kind for kind in (Expression, GeneSets, Modules, Network, Ontology, SampleSheet, Table)
}

AnyDescription = Annotated[
    ExpressionDescription
    | GeneSetsDescription
    | ModulesDescription
    | NetworkDescription
    | OntologyDescription
    | SampleSheetDescription
    | TableDescription,
    Field(discriminator="kind"),
]


def items_of(value: Any) -> list[Any]:
    """The items of a list input, or a single input as a list of one."""
    return value if isinstance(value, list) else [value]


def each_input(inputs: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """Apply `change` to every input that was given, and to each item of a list input."""
    return {
        name: [change(item) for item in value] if isinstance(value, list) else change(value)
        for name, value in inputs.items()
        if value is not None
    }
