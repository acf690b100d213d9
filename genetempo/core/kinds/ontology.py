"""Terms and their parents."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import ClassVar, Literal

import polars as pl
from pydantic import Field

from genetempo.core.errors import InputError, examples
from genetempo.core.kinds.base import Description, Kind

COLUMNS = ("term", "name", "parent", "relation")
INHERITING = ("is_a", "part_of")


class OntologyDescription(Description):
    kind: Literal["ontology"] = "ontology"
    shape: list[int] = Field(description="Live terms and their links to parents.")
    first_terms: list[str]

    @property
    def cells(self) -> int:
        return self.shape[1]


@dataclass(frozen=True, eq=False, repr=False)
class Ontology(Kind):
    """A row per term and parent. A root has no parent.

    Two relations are no links: `alt_id` makes the term another name for the parent, and `obsolete` retires it.
    """

    kind: ClassVar[str] = "ontology"

    links: pl.DataFrame
    """`term`, `name`, `parent`, `relation`."""

    def __post_init__(self) -> None:
        self._require(set(COLUMNS) <= set(self.links.columns), f"the columns are {', '.join(COLUMNS)}")
        self._set(links=self.links.select(pl.col(*COLUMNS).cast(pl.String)))
        self._require(not self.links["term"].has_nulls(), "every row needs a term")

    def related(self, *relations: str) -> pl.DataFrame:
        return self.links.filter(pl.col("relation").is_in(relations))

    @property
    def terms(self) -> pl.DataFrame:
        """The live terms: `term`, `name`."""
        live = self.links.filter(~pl.col("relation").fill_null("").is_in(["alt_id", "obsolete"]))
        parents = live.select(term=pl.col("parent").drop_nulls())
        listed = pl.concat([live.select("term", "name"), parents], how="diagonal")
        return listed.unique("term", keep="first", maintain_order=True)

    def parents_first(self) -> dict[str, list[str]]:
        """The parents that each live term's annotations rise to, with every term after its own."""
        parents: dict[str, list[str]] = {term: [] for term in self.terms["term"]}
        for term, parent in self.related(*INHERITING).select("term", "parent").drop_nulls().iter_rows():
            parents[term].append(parent)
        try:
            return {term: parents[term] for term in TopologicalSorter(parents).static_order()}
        except CycleError as cycle:
            message = f"These terms are their own ancestors: {examples(cycle.args[1][1:])}. Remove one of their links."
            raise InputError("ontology_cycle", message) from None

    def ancestors(self) -> dict[str, set[str]]:
        """For each live term, all the terms that its annotations rise to."""
        above: dict[str, set[str]] = {}
        for term, parents in self.parents_first().items():
            above[term] = set(parents).union(*(above[parent] for parent in parents))
        return above

    def to_frame(self) -> pl.DataFrame:
        return self.links.clone()

    def _describe(self) -> OntologyDescription:
        terms = self.terms["term"]
        links = self.links["parent"].count() - len(self.related("alt_id"))
        return OntologyDescription(shape=[len(terms), links], first_terms=terms.head(5).to_list())
