"""Ontologies: OBO, and tables of terms and their parents."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.formats.grid import Grid
from genetempo.core.formats.source import File, suffix
from genetempo.core.formats.table import Table
from genetempo.core.journal import note
from genetempo.core.kinds import Ontology
from genetempo.core.kinds.ontology import COLUMNS

_TERM, _PARENT, _RELATION = (
    r"(term|child|go)( (term|id))?|id",
    r"parents?( (term|id))?",
    r"relation(ship)?( type)?|type",
)


def is_obo(file: File) -> bool:
    return suffix(file.name) == ".obo" or re.search(rb"format-version:|\[Term\]", file.start) is not None


def read_obo(file: File) -> Ontology:
    with file.text() as text:
        links = [link for tags in _terms(text) for link in _links(tags)]
    if not links:
        raise InputError("no_values", "There is no [Term] in this OBO file. Download it again.")
    return _checked(pl.DataFrame(links, dict.fromkeys(COLUMNS, pl.String), orient="row"))


def _terms(lines: Iterable[str]) -> Iterator[dict[str, list[str]]]:
    """The values of each tag, for each [Term] stanza."""
    tags: dict[str, list[str]] | None = None
    for line in map(str.strip, lines):
        if line.startswith("["):
            if tags:
                yield tags
            tags = defaultdict(list) if line == "[Term]" else None
        elif tags is not None:
            tag, _, value = line.partition(":")
            if value := value.partition(" ! ")[0].strip():
                tags[tag].append(value)
    if tags:
        yield tags


def _links(tags: dict[str, list[str]]) -> Iterator[tuple[str, str | None, str | None, str | None]]:
    if not tags["id"]:
        raise InputError("invalid_data", f"A [Term] has no id; its name is {tags['name']}. Give it one.")
    term, name = tags["id"][0], next(iter(tags["name"]), None)
    parents = [["is_a", *value.split()] for value in tags["is_a"]] + [value.split() for value in tags["relationship"]]
    if tags["is_obsolete"] == ["true"]:
        yield from ((id, name, None, "obsolete") for id in (term, *tags["alt_id"]))
        return
    yield from ((term, name, link[1], link[0]) for link in parents if len(link) > 1)
    if not any(link[1:] for link in parents):
        yield term, name, None, None
    yield from ((other, None, term, "alt_id") for other in tags["alt_id"])


def read_ontology_table(grid: Grid) -> Ontology:
    table = Table.find(grid, _TERM, _PARENT, _RELATION)
    term, parent, relation = table.require("term", _TERM), table.require("parent", _PARENT), table.column(_RELATION)
    links = table.text(term=term, name=table.column("(term )?name"), parent=parent, relation=relation)
    if len(lines := links.filter(pl.col("term").is_null())["line"]):
        raise InputError("invalid_data", f"Line {lines[0]} names no term. Name it or remove it.", lines=lines)
    unstated = pl.col("parent").is_not_null() & pl.col("relation").is_null()
    if len(links.filter(unstated)):
        note("relation_assumed", "Links without a relation were read as is_a.")
    spelt = pl.col("relation").str.to_lowercase().str.replace_all("[ -]", "_").replace("isa", "is_a")
    return _checked(links.with_columns(relation=pl.when(unstated).then(pl.lit("is_a")).otherwise(spelt)))


def _checked(links: pl.DataFrame) -> Ontology:
    ontology = Ontology(links)
    ontology.parents_first()  # a cycle is the file's fault, so refuse it now and not in some later job
    return ontology
