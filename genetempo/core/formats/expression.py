"""From a `Matrix`, whatever its format, to checked `Expression`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.gene_ids import are_dates, dates_to_drop, renamed
from genetempo.core.formats.grid import BLOCK_CELLS
from genetempo.core.formats.matrix import GENE_NAME, TALLY, Matrix
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.sheets import Sheet, join
from genetempo.core.formats.source import about
from genetempo.core.formats.table import TOTAL, is_called
from genetempo.core.journal import note
from genetempo.core.kinds import Expression, SampleSheet
from genetempo.core.kinds.base import frozen
from genetempo.core.preparation.scale import recognise_scale

_SCALE_GENES = 1000  # an even sample of this many tells the scale
_AVERAGE = r"(?i)^(mean|average|median):?$"


def to_expression(matrix: Matrix, sheet: Sheet | None, id_map: pl.DataFrame | None, options: ReadOptions) -> Expression:
    samples = _samples(matrix, sheet, options)
    matrix = replace(matrix, values=np.ascontiguousarray(matrix.values))  # all that follows goes gene by gene
    tallies = matrix.ids.str.contains(f"{TALLY}|{TOTAL}|{_AVERAGE}")
    message = f"Rows that are tallies, not genes, were dropped: {examples(matrix.ids.filter(tallies))}."
    matrix = matrix.drop(tallies, "summary_rows_dropped", message)
    message = f"{count(matrix.ids.null_count(), 'row')} without a gene id: dropped."
    matrix = matrix.drop(matrix.ids.is_null(), "rows_without_id_dropped", message)
    if (dates := dates_to_drop(matrix.ids, are_dates(matrix.ids), matrix.lines, options.date_ids or "refuse")).any():
        matrix = matrix.keep(~dates)
    if id_map is not None:
        matrix = replace(matrix, ids=renamed(matrix.ids, id_map))
    matrix = _inspected(matrix, samples.samples["sample"])
    matrix = _merge_duplicates(matrix, options.duplicates or matrix.duplicates or "refuse")
    scale = options.scale or matrix.scale or recognise_scale(matrix.values[:: 1 + len(matrix.ids) // _SCALE_GENES])
    values = frozen(matrix.values, np.float64)
    return Expression(matrix.ids, values, samples.samples, scale, samples.time_unit, _gene_info(matrix.info))


def _samples(matrix: Matrix, sheet: Sheet | None, options: ReadOptions) -> SampleSheet:
    own = matrix.samples
    if "" in own.names:
        raise InputError("sample_without_name", f"Sample {own.names.index('') + 1} has no name. Name it or remove it.")
    if repeated := [name for name, uses in Counter(own.names).items() if uses > 1]:
        message = f"These samples appear more than once: {examples(repeated)}. Give each its own name, as in 2h_r1."
        raise InputError("duplicate_samples", message)
    if sheet is None:
        return own.interpret(options, matrix.labels)
    joined = join(own.names, sheet)
    with about(sheet.file):
        return joined.over(own).interpret(options, matrix.labels)


def _merge_duplicates(matrix: Matrix, how: str) -> Matrix:
    if matrix.ids.n_unique() == len(matrix.ids):
        return matrix
    repeats = matrix.ids.is_duplicated()
    ids, lines = matrix.ids.filter(repeats), matrix.lines_of(repeats)
    names = ids.unique(maintain_order=True)
    if how in ("refuse", "union"):
        raise InputError(
            "duplicate_ids",
            f"These ids have more than one row: {examples(names)}"
            + (f" (lines {examples(lines)})" if lines else "")
            + ". "
            "Give the option duplicates: sum for counts, or mean, median, max or first.",
            lines=lines,
        )
    note("duplicate_ids_merged", f"Rows with one id were merged ({how}): {examples(names)}.", lines=lines)
    rows = pl.from_numpy(matrix.values[repeats.to_numpy()], orient="row").fill_nan(None)
    merge = pl.when(pl.all().count() > 0).then(getattr(pl.all(), how)())
    merged = rows.group_by(ids.alias("id"), maintain_order=True).agg(merge).drop("id")
    firsts = matrix.ids.is_first_distinct()
    matrix = matrix.keep(firsts)
    matrix.values[repeats.filter(firsts).to_numpy()] = merged.to_numpy()
    return matrix


def _inspected(matrix: Matrix, samples: pl.Series) -> Matrix:
    """With finite values only, and with notes on what would surprise whoever analyses it."""
    if (infinite := np.isinf(matrix.values)).any():
        message = f"{count(int(infinite.sum()), 'infinite value')}, as the log of 0 gives: read as missing."
        note("infinite_values", message, lines=matrix.lines_of(pl.Series(infinite.any(axis=1))))
        matrix = replace(matrix, values=np.where(infinite, np.nan, matrix.values))
    spread = _spread(matrix.values)
    if (is_empty := np.isnan(spread)).all():
        raise InputError("no_values", "No gene has a value. Check that the file was exported whole.")
    if is_empty.any():
        empty = matrix.ids.filter(is_empty)
        worded = matrix.ids.str.contains(" ", literal=True)
        if (titles := worded & pl.Series(is_empty)).any() and 2 * worded.sum() <= len(worded) + titles.sum():
            message = (
                f"Rows of text without values are no genes, and were skipped: {examples(matrix.ids.filter(titles), 3)}."
            )
            return _inspected(matrix.drop(titles, "title_rows_skipped", message), samples)
        note("empty_rows", f"{count(len(empty), 'gene')} without any value: {examples(empty, 3)}.")
    if len(samples) > 1 and len(constant := matrix.ids.filter(spread == 0)):
        note("constant_rows", f"{count(len(constant), 'gene')} with one value throughout: {examples(constant, 3)}.")
    suspects = np.flatnonzero(np.isnan(matrix.values[0]))
    if len(blank := samples[suspects[np.isnan(matrix.values[:, suspects]).all(axis=0)]]):
        note("empty_samples", f"These samples have no values: {examples(blank)}.")
    return matrix


def _spread(values: np.ndarray) -> np.ndarray:
    """For each row: NaN if it is empty, 0 if it has one value throughout, and otherwise more."""
    spread = np.abs(values[:, 0] - values[:, -1])  # which settles it for most rows
    unsettled = np.flatnonzero(~(spread > 0))
    for rows in np.array_split(unsettled, 1 + len(unsettled) * values.shape[1] // BLOCK_CELLS):
        own = values[rows]
        spread[rows] = np.fmax.reduce(own, axis=1) - np.fmin.reduce(own, axis=1)
    return spread


def _gene_info(info: pl.DataFrame) -> pl.DataFrame:
    called = sorted(
        (name for name in info.columns if is_called(name, GENE_NAME)), key=lambda name: name.lower() == "name"
    )
    return info.rename({called[0]: "gene_name"}) if called and "gene_name" not in info.columns else info
