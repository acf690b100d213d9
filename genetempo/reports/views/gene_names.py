"""Genes' names, which read better in a figure than their ids."""

import polars as pl

from genetempo.core.kinds import Expression


def names_of(ids: pl.Series, expressions: list[Expression]) -> pl.Series | None:
    """From the first matrix that has a `gene_name` column. Null for a gene that has none."""
    for expression in expressions:
        if "gene_name" in expression.gene_info.columns:
            names = expression.gene_info["gene_name"].replace("", None)
            return ids.replace_strict(expression.genes, names, default=None).alias("gene_name")
    return None


def labels_of(ids: pl.Series, expressions: list[Expression]) -> pl.Series:
    """For distinct ids: each gene's name, or its id where the name is missing or would not tell it apart."""
    if (names := names_of(ids, expressions)) is None:
        return ids
    return names.zip_with(names.is_not_null() & names.is_unique() & ~names.is_in(ids.implode()), ids)


def with_names(rows: pl.DataFrame, column: str, expressions: list[Expression], name: str = "gene_name") -> pl.DataFrame:
    """With the names after the column of ids."""
    if name in rows.columns or (names := names_of(rows[column], expressions)) is None:
        return rows
    return rows.clone().insert_column(rows.get_column_index(column) + 1, names.alias(name))
