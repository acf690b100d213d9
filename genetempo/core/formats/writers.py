"""Write a kind in one of the formats that fit it. Whatever is written here, `read` reads back."""

import csv
import io
import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.formats.delimited import FORMULA
from genetempo.core.formats.graph_writers import write_cytoscape, write_graphml
from genetempo.core.formats.grid import BLOCK_CELLS
from genetempo.core.formats.sif import SIF_DIRECTED, SIF_UNDIRECTED
from genetempo.core.kinds import GeneSets, Kind, Network
from genetempo.core.kinds.archive import pack
from genetempo.core.kinds.table import json_type

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CELL = 1_048_576, 16_384, 32_767


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    write: Callable[[Any, IO[bytes]], None]
    fits: type = Kind


def write(data: Kind, target: str | os.PathLike[str] | IO[bytes], format: str | None = None) -> None:
    """Write `data` to a path or a binary file. A path's suffix gives the format, unless `format` does."""
    if not isinstance(target, str | os.PathLike):
        _format(data, format).write(data, target)
        return
    path = Path(target)
    by_suffix = {known.suffix: name for name, known in FORMATS.items()}
    chosen = _format(data, format or by_suffix.get(path.suffix.lower(), path.suffix))
    try:
        with path.open("wb") as file:
            chosen.write(data, file)
    except InputError:
        path.unlink()  # half a file would pass for a whole one
        raise


def formats_for(kind: type[Kind]) -> list[str]:
    return [name for name, known in FORMATS.items() if issubclass(kind, known.fits)]


def _format(data: Kind, name: str | None) -> Format:
    fitting = formats_for(type(data))
    if name is None or name not in fitting:
        message = f"The format {name or '(none given)'} does not fit {data.kind}. Choose one of {', '.join(fitting)}."
        raise InputError("wrong_format", message)
    return FORMATS[name]


def _tsv(data: Kind, file: IO[bytes]) -> None:
    data.to_frame().write_csv(file, separator="\t")


def _csv(data: Kind, file: IO[bytes]) -> None:
    frame = data.to_frame()
    header = _neutralised(pl.Series(frame.columns, dtype=pl.String))
    columns = [_neutralised(c.cast(pl.String)) if c.dtype in (pl.String, pl.Categorical, pl.Enum) else c for c in frame]
    pl.DataFrame(dict(zip(header, columns, strict=True))).write_csv(file)


def _neutralised(cells: pl.Series) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run. A plain number such as -24 is harmless."""
    runs = cells.str.contains(f"^{FORMULA}") & ~cells.str.contains(r"^-\d+(\.\d+)?$")
    return ("'" + cells).zip_with(runs.fill_null(False), cells)


def _json(data: Kind, file: IO[bytes]) -> None:
    """A list of records. An empty list would lose the columns, so an empty table names them."""
    frame = data.to_frame()
    if frame.is_empty():
        file.write(json.dumps({"columns": frame.columns, "data": []}).encode())
        return
    # Polars writes a record a line on all its threads, and a list on one.
    for at, rows in enumerate(frame.iter_slices(1 + BLOCK_CELLS // frame.width)):
        rows.write_ndjson(lines := io.BytesIO())
        file.write(b",\n" if at else b"[")
        file.write(memoryview(lines.getvalue().replace(b"\n", b",\n"))[:-2])
    file.write(b"]\n")


def _parquet(data: Kind, file: IO[bytes]) -> None:
    data.to_frame().write_parquet(file, compression="snappy")


def _xlsx(data: Kind, file: IO[bytes]) -> None:
    from xlsxturbo import df_to_xlsx

    frame = data.to_frame()
    longest = max((column.str.len_chars().max() or 0 for column in frame if column.dtype == pl.String), default=0)
    if frame.height >= _XLSX_ROWS or frame.width > _XLSX_COLUMNS or longest > _XLSX_CELL:  # type: ignore[operator]
        raise InputError(
            "too_large",
            f"A worksheet holds {_XLSX_ROWS:,} rows, {_XLSX_COLUMNS:,} columns and {_XLSX_CELL:,} characters a cell. "
            "Write TSV or Parquet instead.",
        )
    # A workbook has no NaN or infinity, so those cells hold the word.
    worded = [
        pl.Series(column.name, [x if x is None or math.isfinite(x) else str(x) for x in column], pl.Object)
        for column in frame
        if column.dtype.is_float() and not column.is_finite().all()
    ]
    texts = [name for name, dtype in frame.schema.items() if json_type(dtype) == "string"]
    df_to_xlsx(
        frame.cast(dict.fromkeys(texts, pl.String)).with_columns(worded),
        file,
        data.kind,
        freeze_panes=True,
        column_formats={name: {"num_format": "@"} for name in texts if "*" not in name},  # * would be a wildcard
        constant_memory=True,
        compression_level=2,
    )


def _ragged(rows: Iterable[Sequence[str]], file: IO[bytes]) -> None:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    file.write((text.getvalue() or "# empty\n").encode())  # a file of no bytes is taken for a failed export


def _gmt(sets: GeneSets, file: IO[bytes]) -> None:
    members = sets.to_dict()
    _ragged(([id, name or "na", *members[id]] for id, name in zip(sets.ids, sets.names, strict=True)), file)


def _sif(network: Network, file: IO[bytes]) -> None:
    type = pl.when("directed").then(pl.lit(SIF_DIRECTED)).otherwise(pl.lit(SIF_UNDIRECTED))
    edges = network.edges.select("source", type, "target")
    edges.write_csv(file, separator="\t", include_header=False)
    alone = network.nodes["node"].filter(np.bincount(network.ends.ravel(), minlength=len(network.nodes)) == 0)
    if len(alone) or not len(edges):
        # Without a tab anywhere, a space in a name would split it.
        _ragged(([node] if len(edges) else [node, ""] for node in alone), file)


FORMATS = {
    "tsv": Format(".tsv", "text/tab-separated-values", _tsv),
    "csv": Format(".csv", "text/csv", _csv),
    "json": Format(".json", "application/json", _json),
    "parquet": Format(".parquet", "application/vnd.apache.parquet", _parquet),
    "xlsx": Format(".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _xlsx),
    "gt": Format(".gt", "application/zip", pack),
    "gmt": Format(".gmt", "text/plain", _gmt, GeneSets),
    "graphml": Format(".graphml", "application/graphml+xml", write_graphml, Network),
    "sif": Format(".sif", "text/plain", _sif, Network),
    "cytoscape": Format(".cyjs", "application/json", write_cytoscape, Network),
}
