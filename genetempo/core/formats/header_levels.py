"""A matrix under several header rows, as pandas writes columns with levels: condition over time over replicate."""

from dataclasses import replace
from itertools import takewhile

import polars as pl

from genetempo.core.formats.grid import Grid, Row
from genetempo.core.formats.matrix import Layout, Matrix, is_design, read_matrix
from genetempo.core.formats.numbers import is_number, is_text
from genetempo.core.formats.sample_names import is_timed
from genetempo.core.formats.sheets import SAMPLE
from genetempo.core.formats.table import Table, is_called
from genetempo.core.journal import note

_MOST_LEVELS = 6


def read_under_levels(grid: Grid) -> Matrix | None:
    """None unless the first row repeats names, and the next rows tell its columns apart."""
    rows = [row for row in grid.head if not row.is_comment]
    levels, index = _levels(rows)
    if len(levels) < 2:
        return None
    start = index.filled if index else 1
    labels = ["".join(row.cells[:start]) for row in levels]
    cells = [row.cells[start:] for row in levels]
    named = {label: own for label, own in zip(labels, cells, strict=True) if label}
    if not (index or named) and _tell_apart(cells[-1:]) and any(map(is_text, cells[-1])):
        return None  # whole names under a row of groups
    if not _tell_apart(cells):
        return None
    key = next((label for label in named if is_called(label, SAMPLE) and _tell_apart([named[label]])), None)
    names = named.pop(key) if key else _joined(cells)
    last = index or levels[-1]
    note("header_rows_joined", f"{len(levels)} header rows were joined, as in {names[0]!r}.", lines=dict(levels))
    header = [*(index.cells[:start] if index else ["gene"]), *names]
    table = Table(grid, dict(enumerate(header)), last.line, [row for row in rows if row.line > last.line])
    matrix = read_matrix(table, Layout(grid.container, 0, range(start, len(header)), described_by=0))
    kept = [names.index(name) for name in matrix.samples.names]
    described = pl.DataFrame({label: [own[at] for at in kept] for label, own in named.items()})
    return replace(matrix, samples=replace(matrix.samples, columns=described))


def _levels(rows: list[Row]) -> tuple[list[Row], Row | None]:
    """The header rows, and the row below them in which pandas names the columns of ids, if it is there."""
    if len(rows) < 3 or _tell_apart([[cell for cell in rows[0].cells if cell]]):
        return [], None
    full = list(takewhile(lambda row: len(row.cells) == len(rows[0].cells) and row.cells[-1], rows[:_MOST_LEVELS]))
    index = rows[len(full)] if len(full) < len(rows) else None
    names_ids = index and index.filled < len(index.cells) and all(map(is_text, index.cells[: index.filled]))
    if index and names_ids and all(all(row.cells[index.filled :]) for row in full):
        labels = ["".join(row.cells[: index.filled]) for row in full[1:]]
        if all(not label or label.islower() or is_design(label) for label in labels):  # and not the first genes
            return full, index
    levels: list[Row] = []
    for row in takewhile(lambda row: all(row.cells[1:]), full):
        is_needed = not row.cells[0] and not _tell_apart([level.cells[1:] for level in levels])
        if levels and not (is_needed or is_design(row.cells[0]) or is_called(row.cells[0], SAMPLE)):
            break
        levels.append(row)
    return levels, None


def _tell_apart(levels: list[list[str]]) -> bool:
    return bool(levels) and len(set(zip(*levels, strict=True))) == len(levels[0])


def _joined(levels: list[list[str]]) -> list[str]:
    """Unless a level holds times with their unit, the first of bare numbers is marked as the time: `wt_t2_1`."""
    levels = [level for level in levels if len(set(level)) > 1]
    numeric = [level for level in levels if all(map(is_number, level))]
    if numeric and not any(is_timed(level[-1]) for level in levels):
        times = max(numeric, key=lambda level: "0" in level)
        levels = [[f"t{cell}" for cell in level] if level is times else level for level in levels]
    return ["_".join(parts) for parts in zip(*levels, strict=True)]
