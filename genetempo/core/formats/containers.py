"""Open a file or a data frame as a `Grid`: text, a workbook, Parquet or JSON records."""

import gc
import json
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.delimited import TextGrid
from genetempo.core.formats.grid import FrameGrid, Grid
from genetempo.core.formats.options import Limits
from genetempo.core.formats.source import ZIP, File, parsing
from genetempo.core.formats.workbooks import read_worksheet

PARQUET, HDF5, OLD_EXCEL = b"PAR1", b"\x89HDF", b"\xd0\xcf\x11\xe0"


def open_grid(file: File) -> Grid:
    if file.start.startswith((ZIP, OLD_EXCEL)):
        return read_worksheet(file)
    if file.start.startswith(PARQUET):
        with file.seekable() as stream, parsing("Parquet"):
            return FrameGrid(file.name, file.options, file.limits, "parquet", _parquet(stream.read(), file.limits))
    if is_json(file):
        with parsing("a JSON table"):
            return FrameGrid(file.name, file.options, file.limits, "json", _json_table(load_json(file)))
    if file.start.startswith(HDF5):
        raise InputError("wrong_format", "An h5ad file holds expression. Read it alone, with the kind expression.")
    if file.start.lstrip().lower().startswith((b"<!doctype html", b"<html", b"<?xml", b"%pdf")):
        raise InputError("wrong_format", "This is a web page or a document, not a table. Export it as TSV or CSV.")
    return TextGrid(file)


def is_json(file: File, starts: bytes | tuple[bytes, ...] = (b"[{", b"[]", b'{"')) -> bool:
    return b"".join(file.start.removeprefix(b"\xef\xbb\xbf").split()).startswith(starts)


def load_json(file: File) -> Any:
    with file.text() as text:
        content = text.stream.read()
    file.limits.check("max_cells", content.count(","))
    # The collector would go through the growing tree again and again, for twice as long as it takes to parse.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with parsing("JSON"):
            return from_json(content, cache_strings="keys")
    finally:
        if was_enabled:
            gc.enable()


def _json_table(content: Any) -> pl.DataFrame:
    """A list of records, or `{"columns": [...], "data": [[...], ...]}`."""
    if isinstance(content, dict):
        return pl.DataFrame(content["data"], content["columns"], orient="row", infer_schema_length=None)
    return pl.DataFrame(content, infer_schema_length=None)


def check_parquet(content: bytes, limits: Limits) -> None:
    scan = pl.scan_parquet(content)
    limits.check("max_cells", scan.select(pl.len()).collect().item() * len(scan.collect_schema()))


def _parquet(content: bytes, limits: Limits) -> pl.DataFrame:
    check_parquet(content, limits)
    frame = pl.read_parquet(content)
    # pandas stores its index last.
    index = json.loads(pl.read_parquet_metadata(content).get("pandas", "{}")).get("index_columns", [])
    index = [name for name in index if isinstance(name, str)]
    return frame.select(pl.selectors.by_name(index), ~pl.selectors.by_name(index)) if index else frame


def from_pandas(frame: Any) -> pl.DataFrame:
    """Without pyarrow. The index leads the columns, unless it merely counts rows that have labels of their own."""
    names = ["_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns = [frame.iloc[:, at] for at in range(len(names))]
    index = frame.index
    counts_rows = index.dtype.kind == "i" and index.name is None
    if not counts_rows or not (np.array_equal(index, range(len(index))) or any(c.dtype.kind == "O" for c in columns)):
        names = [str(name or " " * level) for level, name in enumerate(index.names)] + names
        columns = [index.get_level_values(level).to_series() for level in range(index.nlevels)] + columns
    if len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        raise InputError("duplicate_samples", f"These columns repeat: {examples(repeated)}. Give each its own name.")
    return pl.DataFrame({name: _from_pandas_column(column) for name, column in zip(names, columns, strict=True)})


def _from_pandas_column(column: Any) -> pl.Series:
    if column.dtype.kind in "iufb" and (column.hasnans or column.dtype.kind == "f"):
        return pl.Series(column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    if column.dtype.kind in "iubm":
        return pl.Series(column.to_numpy())
    texts = [None if missing else str(value) for value, missing in zip(column, column.isna(), strict=True)]
    return pl.Series(texts, dtype=pl.String)
