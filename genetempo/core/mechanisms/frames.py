"""The tables that pass between these algorithms, as they come in and go out."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Table
from genetempo.core.kinds.table import TableDescription


def stacked(frames: Sequence[pl.DataFrame], schema: Mapping[str, Any]) -> pl.DataFrame:
    """The frames' rows in these columns, which are there even if no row is."""
    columns = [pl.col(name).cast(dtype) for name, dtype in schema.items()]
    return pl.concat(frames).select(columns) if frames else pl.DataFrame(schema=dict(schema))


def require_columns(table: TableDescription | None, name: str, *columns: str) -> None:
    if table is not None and (absent := [column for column in columns if column not in table.columns]):
        message = f"The table {name} lacks the column {examples(absent)}. It has {examples(list(table.columns), 10)}."
        raise InputError("missing_column", message, pointer=f"/inputs/{name}")


def named_rows(table: Table | None, name: str, *columns: str, **defaults: str) -> pl.DataFrame:
    """The distinct, significant rows of these columns, as text. The table, or those in `defaults`, may be absent."""
    if table is None:
        return pl.DataFrame(schema=dict.fromkeys([*columns, *defaults], pl.String))
    frame = table.frame
    if frame.schema.get("significant") == pl.Boolean and (failed := (~frame["significant"]).sum()):
        note("not_significant", f"{count(int(failed), 'row')} of {name} left out for not being significant.")
        frame = frame.filter(pl.col("significant").fill_null(True))
    absent = {column: pl.lit(value) for column, value in defaults.items() if column not in frame.columns}
    rows = frame.with_columns(**absent).select(pl.col(*columns, *defaults).cast(pl.String))
    if blank := len(rows) - len(complete := rows.drop_nulls()):
        note(
            "blank_rows_left_out", f"{count(blank, 'row')} of {name} left out for an empty {' or '.join(rows.columns)}."
        )
    return complete.unique(maintain_order=True)
