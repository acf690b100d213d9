"""Bring several results to one kind of gene id."""

import numpy as np
import polars as pl

from genetempo.core.enrichment.annotation import restrict
from genetempo.core.errors import count
from genetempo.core.ids import match_ids, match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets, Modules


def in_common_ids(results: list[GeneSets], names: list[str], id_map: pl.DataFrame) -> list[GeneSets]:
    """Translate each result from the column that holds most of its ids to the first column."""
    table = id_map.select(pl.all().cast(pl.String).str.strip_chars().replace("", None))
    return [_translated(sets, name, table) if len(sets) else sets for sets, name in zip(results, names, strict=True)]


def _translated(sets: GeneSets, name: str, table: pl.DataFrame) -> GeneSets:
    source = max(table.columns, key=lambda column: int((match_ids(sets.genes, table[column]) >= 0).sum()))
    match_or_refuse(sets.genes, table[source].drop_nulls().unique(maintain_order=True), f"result {name}", "the id map")
    if source == table.columns[0]:
        return sets
    # Copying a gene to each of its partners would count one measurement several times.
    pairs = table.select(old=source, new=table.columns[0]).drop_nulls().unique(maintain_order=True)
    pairs = pairs.filter(pl.col("old").is_unique() & pl.col("new").is_unique())
    found = match_ids(sets.genes, pairs["old"])
    ids = sets.genes.clone().scatter(np.flatnonzero(found >= 0), pairs["new"][found[found >= 0]])
    note(
        "ids_mapped",
        f"In result {name}, {(found >= 0).sum():,} of {count(len(ids), 'id')} were translated from {source!r} to "
        f"{table.columns[0]!r}. Those without a one-to-one partner keep their ids.",
    )
    genes = ids.unique(maintain_order=True)
    cut = restrict(sets, match_ids(ids, genes), genes)
    measured = isinstance(sets, Modules) and sets.measured
    return Modules(cut.ids, cut.names, genes, cut.offsets, cut.members, np.full(len(cut.members), np.nan), measured)
