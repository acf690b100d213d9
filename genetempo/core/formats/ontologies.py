"""Ontologies: OBO, and tables of terms and their parents."""

import re

import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.formats.grid import Grid, trimmed
from genetempo.core.formats.source import File, suffix
from genetempo.core.formats.table import Table
from genetempo.core.journal import note
from genetempo.core.kinds import Ontology
from genetempo.core.kinds.ontology import INHERITING

_TERM = r"(term|child|go)( (term|id))?|id"
_PARENT = r"parents?( (term|id))?"
_RELATION = r"relation(ship)?( type)?|type"
_OBO_LINE = r"^[ \t]*(\[|(id|name|is_a|relationship|alt_id|is_obsolete):)"
_USUAL_DEPTH = 40


def is_obo(file: File) -> bool:
    return suffix(file.name) == ".obo" or re.search(rb"format-version:|\[Term\]", file.start) is not None


def read_obo(file: File) -> Ontology:
    tags = _term_tags(file)

    def all_of(*names: str) -> pl.DataFrame:
        return tags.filter(pl.col("tag").is_in(names))

    def first_of(name: str) -> pl.DataFrame:
        return all_of(name).filter(pl.col("stanza").is_first_distinct()).select("stanza", pl.col("value").alias(name))

    terms = all_of("[Term]").select("stanza")
    for name in ("id", "name", "is_obsolete"):
        terms = terms.join(first_of(name), on="stanza", how="left", maintain_order="left")
    if len(lines := terms.filter(pl.col("id").is_null(), pl.col("name").is_not_null())["stanza"]):
        raise InputError("invalid_data", f"The [Term] on line {lines[0]} has no id. Give it one.", lines=lines)
    if (terms := terms.drop_nulls("id").rename({"id": "term"})).is_empty():
        raise InputError("no_values", "There is no [Term] in this OBO file. Download it again.")
    is_obsolete = pl.col("is_obsolete").eq_missing("true")
    live, obsolete = terms.filter(~is_obsolete), terms.filter(is_obsolete)
    said = pl.when(pl.col("tag") == "is_a").then("is_a " + pl.col("value")).otherwise("value")
    link = said.str.extract_groups(r"^(?<relation>\S+)\s+(?<parent>\S+)").struct.unnest()
    parents = all_of("is_a", "relationship").select("stanza", link).drop_nulls()
    aliases = all_of("alt_id").select("stanza", "value")
    parts = [
        live.join(parents, on="stanza", how="left", maintain_order="left_right"),
        aliases.join(live, on="stanza", maintain_order="left").select(
            "stanza", term="value", parent="term", relation=pl.lit("alt_id")
        ),
        obsolete.with_columns(relation=pl.lit("obsolete")),
        aliases.join(obsolete, on="stanza", maintain_order="left").with_columns(
            term="value", relation=pl.lit("obsolete")
        ),
    ]
    return _checked(pl.concat(parts, how="diagonal").sort("stanza", maintain_order=True))


def _term_tags(file: File) -> pl.DataFrame:
    """The `tag` and `value` of each line that matters; `stanza` is the line on which its stanza opens."""
    blocks = [pl.DataFrame(schema={"number": pl.UInt32, "line": pl.String})]
    with file.text() as text:
        while (first := text.line + 1) and (block := text.block(1 << 22)):
            file.limits.check("max_cells", text.line)
            lines = pl.read_lines(block, name="line").with_row_index("number", first)
            blocks.append(lines.filter(pl.col("line").str.contains(_OBO_LINE)))
    line = pl.col("line").str.strip_chars()
    parts = line.str.splitn(":", 2).struct
    return (
        pl.concat(blocks)
        .select(
            stanza=pl.when(line.str.starts_with("[")).then("number").forward_fill(),
            tag=parts.field("field_0"),
            value=trimmed(parts.field("field_1").str.splitn(" ! ", 2).struct.field("field_0")),
        )
        .filter(pl.col("value").is_not_null() | (pl.col("tag") == "[Term]"))
    )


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
    """A cycle is the file's fault, so refuse it now and not in some later job."""
    ontology = Ontology(links)
    # Peel off the links to roots, level by level. Only a cycle, or a very deep ontology, leaves any for the slow test.
    left = ontology.related(*INHERITING).select(pl.col("term", "parent").hash())
    for _ in range(_USUAL_DEPTH):
        left = left.filter(pl.col("parent").is_in(pl.col("term").implode()))
    if len(left):
        ontology.parents_first()
    return ontology
