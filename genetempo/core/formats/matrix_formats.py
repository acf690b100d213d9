"""The formats that are one table of expression. Each knows its own files, and gives None for any other."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.grid import HEAD_ROWS, Grid, Row
from genetempo.core.formats.header_levels import read_under_levels
from genetempo.core.formats.long_table import VALUE, read_long
from genetempo.core.formats.matrix import (
    GENE_ID,
    GENE_NAME,
    Layout,
    Matrix,
    has_samples_in_rows,
    read_matrix,
    read_transposed,
)
from genetempo.core.formats.sample_names import file_stem
from genetempo.core.formats.sheets import SAMPLE, Sheet
from genetempo.core.formats.table import Table
from genetempo.core.journal import note

_MEASURES = {"counts": r"(?:(?:read|raw|expected)[ ._]?)?counts?", "tpm": "tpm", "fpkm": "[fr]pkm", "cpm": "cpm"}


def read_table_of_expression(table: Table, sheet: Sheet | None) -> Matrix:
    grid = table.grid
    if matrix := _geo(grid) or _gct(grid) or read_under_levels(grid):
        return matrix
    for describe in _KNOWN_BY_HEADER:
        if matrix := describe(table):
            return matrix
    if has_samples_in_rows(table, sheet):
        return read_transposed(table)
    return read_matrix(table, Layout(grid.container), sheet)


def find_matrix(grid: Grid) -> Table:
    return Table.find(grid, f"{GENE_ID}|{GENE_NAME}", SAMPLE, VALUE)


def _geo(grid: Grid) -> Matrix | None:
    if not any(row.cells[0].lower().startswith(("!series_", "!sample_")) for row in grid.head):
        return None
    rows = grid.rows()
    described = []
    for row in rows:
        if row.cells[0].lower() == "!series_matrix_table_begin":
            break
        described.append(row)
    head = [row for row in islice(rows, HEAD_ROWS) if not row.is_comment]
    if len(head) < 2:
        message = (
            "This series matrix has no values, as is usual for sequencing. "
            "Download the counts from the series' supplementary files at GEO."
        )
        raise InputError("no_values", message)
    table = Table.under(grid, head, 0)
    matrix = read_matrix(table, Layout("geo_series_matrix", 0, list(table.names)[1:], described_by=0))
    columns = _geo_characteristics(described, len(matrix.samples.names))
    titles = columns["title"].fill_null("").to_list() if "title" in columns.columns else None
    return replace(matrix, samples=replace(matrix.samples, columns=columns), labels=titles)


def _geo_characteristics(rows: list[Row], samples: int) -> pl.DataFrame:
    """By key, not by line: a sample that lacks one characteristic has the later ones a line higher."""
    columns: dict[str, list[str | None]] = {}
    for row in rows:
        field = row.cells[0].lower().removeprefix("!sample_")
        for at, cell in enumerate(row.cells[1 : samples + 1]):
            key, colon, value = cell.partition(":")
            if field.startswith("characteristics") and colon:
                key = key.strip() + field.removeprefix("characteristics").removeprefix("_ch1")
                columns.setdefault(key, [None] * samples)[at] = value.strip() or None
            elif field in ("title", "source_name_ch1"):
                columns.setdefault(field.removesuffix("_ch1"), [None] * samples)[at] = cell or None
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))


def _gct(grid: Grid) -> Matrix | None:
    if not re.fullmatch(r"#1[.,][23]", grid.head[0].cells[0]):
        return None
    sizes = [cell for row in grid.head[1:2] for cell in row.cells if cell]
    if len(sizes) not in (2, 4) or not all(re.fullmatch(r"\d{1,9}", size) for size in sizes) or len(grid.head) < 3:
        message = "Line 2 of a GCT file must give its numbers of rows and columns, with the header below."
        raise InputError("declared_size_differs", message, lines=[2])
    genes, samples, annotations, described_by = [*map(int, sizes), 1, 0][:4]
    table = Table.under(grid, list(islice(grid.rows(), 2, HEAD_ROWS + described_by)), 0)
    matrix = read_matrix(table, Layout("gct", 0, list(table.names)[1 + annotations :], described_by=described_by))
    if matrix.values.shape != (genes, samples):
        raise InputError(
            "declared_size_differs",
            f"Line 2 declares {genes} genes and {samples} samples, but there are {len(matrix.ids)} and "
            f"{len(matrix.samples.names)}. Copy the file again if it was cut short, or correct the line.",
            lines=[2],
        )
    return replace(matrix, info=matrix.info.with_columns(pl.all().replace("-666", None)))


def _featurecounts(table: Table) -> Matrix | None:
    ids, fixed = table.column("gene id"), table.columns("chr|start|end|strand|length")
    if ids is None or len(fixed) < 5:
        return None
    stems = {name: file_stem(name) for name in table.names.values()}
    if len(set(stems.values())) < len(stems):  # each sample has a folder, and the files have one name
        stems = {name: file_stem(name.rpartition("/")[0] or name) for name in stems}
    note("samples_named", "Each sample is named after its alignment file.")
    return read_matrix(
        table, Layout("featurecounts", ids, sample_name=lambda name: stems.get(name, name), scale="counts")
    )


def _pcl(table: Table) -> Matrix | None:
    if table.column("gweight") is None:
        return None
    matrix = read_matrix(table, Layout("pcl", table.column(r"(?!gid$).*")))
    weights = pl.selectors.matches("(?i)^e(weight|order)$")
    return replace(matrix, samples=replace(matrix.samples, columns=matrix.samples.columns.drop(weights)))


def _stem(table: Table) -> Matrix | None:
    if table.column("spot( id)?") is None or (ids := table.column(GENE_NAME, "gene")) is None:
        return None
    matrix = read_matrix(
        table, Layout("stem", ids, [at for at in table.names if at not in table.columns("spot( id)?")])
    )
    return replace(matrix, ids=matrix.ids.replace("0", None), duplicates="median")


def _maxquant(table: Table) -> Matrix | None:
    if (ids := table.column("majority protein i ds")) is None:
        return None
    for prefix in ("lfq intensity", "reporter intensity corrected"):
        if samples := table.columns(f"{prefix} .+"):
            break
    else:
        message = "There are no 'LFQ intensity' or 'Reporter intensity corrected' columns. Run MaxQuant with either."
        raise InputError("no_values", message)
    flags = table.columns("reverse|decoy|(potential )?contaminant|only identified by site")
    label = re.compile(prefix.replace(" ", "[ ._]") + "[ ._]*", re.IGNORECASE)
    annotations = [ids, *table.columns("(gene|protein) names"), *flags]
    matrix = read_matrix(
        table, Layout("maxquant", ids, samples, annotations, lambda name: label.sub("", name), 0, "linear")
    )
    flagged = pl.repeat(False, len(matrix.ids), eager=True)
    for name in table.unique_names(flags):
        flagged |= matrix.info[name].eq_missing("+")
    message = f"{count(int(flagged.sum()), 'row')} flagged as decoy, contaminant or only identified by site: dropped."
    matrix = matrix.drop(flagged, "flagged_rows_dropped", message)
    note("zeros_are_missing", f"The values are the {prefix} columns, in which 0 was read as not measured.")
    names = matrix.samples.names
    return replace(
        matrix,
        values=np.where(matrix.values == 0, np.nan, matrix.values),
        info=matrix.info.drop(table.unique_names(flags)),
        labels=() if prefix.startswith("reporter") and all(map(str.isdecimal, names)) else None,
    )


def _several_measures(table: Table) -> Matrix | None:
    """Sequencing companies give each sample's counts beside its FPKM or TPM, which must not pass for samples."""
    patterns = {name: re.compile(rf"^{spelt}[ ._:-]+|[ ._:-]+{spelt}$", re.I) for name, spelt in _MEASURES.items()}
    header = "\t".join(table.names.values()).lower()
    found = {
        measure: columns
        for measure, pattern in patterns.items()
        if re.search(_MEASURES[measure], header)
        and len(columns := [at for at, name in table.names.items() if pattern.search(name)]) > 1
    }
    if len(found) < 2 or table.columns(SAMPLE):
        return None
    if (chosen := (table.grid.options.value_column or next(iter(found))).lower()) not in found:
        raise InputError("missing_column", f"Give the option value_column one of {examples(list(found))}.")
    note("value_column_chosen", f"Of {examples(list(found))}, the {chosen} columns were read. See value_column.")
    layout = Layout(
        table.grid.container, samples=found[chosen], sample_name=lambda name: patterns[chosen].sub("", name)
    )
    return read_matrix(table, layout)


_KNOWN_BY_HEADER: list[Callable[[Table], Matrix | None]] = [
    _featurecounts,
    _maxquant,
    _pcl,
    _stem,
    _several_measures,
    read_long,
]
