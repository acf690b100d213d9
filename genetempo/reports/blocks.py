"""What a view hands to the page. `assets/` has the script that draws each sort of block."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import polars as pl

from genetempo.core.kinds import Kind, items_of
from genetempo.reports.gene_names import GeneNames
from genetempo.reports.wording import words

Spec = dict[str, Any]
K = TypeVar("K", bound=Kind)
_HALF_LINE = 60  # characters


@dataclass
class Figure:
    """A Vega-Lite chart. Its fields have our own plain names, so that no user's text is ever read as an expression."""

    sort: ClassVar[str] = "figure"

    title: str
    caption: str
    spec: Spec
    rows: pl.DataFrame
    tips: Mapping[str, str] = field(default_factory=dict)
    """The fields that a tooltip shows, with their names."""
    wide: bool = False


@dataclass
class Graph:
    sort: ClassVar[str] = "graph"
    wide: ClassVar[bool] = True

    title: str
    caption: str
    nodes: pl.DataFrame
    """`node` and `group`."""
    edges: pl.DataFrame
    """`source`, `target`, `weight`, `directed`, `sign`, `doubtful` and `part`, the strongest first."""
    groups: list[str]
    parts: str | None
    """What the edges are divided into, such as modules."""


@dataclass
class Listing:
    """A searchable table, with as many of its first rows as fit in `budget` bytes."""

    sort: ClassVar[str] = "listing"

    title: str
    rows: pl.DataFrame
    budget: int
    total: int = 0
    """How many rows there are, if `rows` is cut already."""

    @property
    def wide(self) -> bool:
        shown = [column.drop_nulls().head(50) for column in self.rows if column.is_not_null().any()]
        longest = [max(map(len, column)) if column.dtype == pl.String else 6 for column in shown]
        return sum(max(len(column.name), most) + 3 for column, most in zip(shown, longest, strict=True)) > _HALF_LINE


@dataclass
class Menu:
    """Figures of one thing at a time. Their rows have a column `choice`, which is a position in `choices`."""

    sort: ClassVar[str] = "menu"

    title: str
    choices: list[str]
    figures: list[Figure]

    @property
    def wide(self) -> bool:
        return self.figures[0].wide or len(self.figures) > 1


Block = Figure | Graph | Listing | Menu


@dataclass
class View:
    finding: str | None
    """A sentence for the top of the report."""
    blocks: list[Block]
    leaders: pl.DataFrame | None = None
    """A few rows of text to go under the finding."""


@dataclass(frozen=True)
class Context:
    """What a view may know beyond its own data."""

    name: str
    budget: int
    """The bytes that its blocks may add to the file."""
    outputs: Mapping[str, Kind] = field(default_factory=dict)
    inputs: Mapping[str, Kind | list[Kind]] = field(default_factory=dict)
    names: GeneNames = field(default_factory=GeneNames)

    @property
    def title(self) -> str:
        return words(self.name)

    def others(self, kind: type[K]) -> list[K]:
        """The job's outputs, then its inputs, of this kind."""
        values = [*self.outputs.values(), *self.inputs.values()]
        return [item for value in values for item in items_of(value) if isinstance(item, kind)]
