"""Genes' names, which read better in a figure than their ids."""

from collections.abc import Iterable

import polars as pl

from genetempo.core.kinds import Expression, Kind

GENE_COLUMNS = ("gene", "regulator")


class GeneNames:
    """What the matrices of a report call their genes. A study's later steps go by those of its earlier ones."""

    def __init__(self) -> None:
        self._known = pl.DataFrame(schema={"gene": pl.String, "name": pl.String})

    def learn(self, seen: Iterable[Kind]) -> None:
        for data in seen:
            if isinstance(data, Expression) and "gene_name" in data.gene_info.columns:
                names = data.gene_info["gene_name"].cast(pl.String).replace("", None)
                named = pl.DataFrame({"gene": data.genes, "name": names}).drop_nulls()
                self._known = pl.concat([self._known, named]).unique("gene", keep="first")

    def labels(self, ids: pl.Series) -> pl.Series:
        """Each gene's name, or its id where the name is missing or would not tell it apart."""
        if self._known.is_empty():
            return ids
        names = self._of(distinct := ids.unique())
        clear = names.is_not_null() & names.is_unique() & ~names.is_in(distinct.implode())
        return ids.replace(distinct.filter(clear), names.filter(clear))

    def beside(self, rows: pl.DataFrame, column: str, name: str = "gene_name") -> pl.DataFrame:
        """With the names after the column of ids, if any are known."""
        if self._known.is_empty() or name in rows.columns or (names := self._of(rows[column])).is_null().all():
            return rows
        return rows.clone().insert_column(rows.get_column_index(column) + 1, names.alias(name))

    def _of(self, ids: pl.Series) -> pl.Series:
        return ids.replace_strict(self._known["gene"], self._known["name"], default=None)
