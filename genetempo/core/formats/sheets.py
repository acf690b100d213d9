"""Sample sheets: read one, join it to a matrix's samples, and work out times and conditions from its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.design import CONDITION, REPLICATE, SUBJECT, TIME, describe_samples
from genetempo.core.formats.grid import Grid, ListGrid, Row, to_block
from genetempo.core.formats.numbers import is_number
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.sample_names import file_stem, is_timed
from genetempo.core.formats.table import Table, is_called, without_total
from genetempo.core.formats.times import unit_of_column
from genetempo.core.journal import note
from genetempo.core.kinds import SampleSheet

SAMPLE = r"(sample|library|array|run)s?( (id|name|accession))?"
_OTHER_NAMES = r"|(geo )?accession|gsm|id|names?|file( name)?|column|barcode"
_ROLES = (TIME, CONDITION, REPLICATE, SUBJECT)


@dataclass(frozen=True)
class Sheet:
    """What is known of some samples, still as text."""

    names: list[str]
    columns: pl.DataFrame
    """A row per name, or no columns."""
    lines: Sequence[int] = ()
    format: str = "table"
    file: str = ""

    def interpret(self, options: ReadOptions, labels: Sequence[str] | None = None) -> SampleSheet:
        """`labels` are the names to look in for what the columns do not say."""
        return describe_samples(self.names, self.columns, self.names if labels is None else labels, self.lines, options)

    def over(self, other: "Sheet") -> "Sheet":
        """With the columns of `other`, for the same samples, that say something which this sheet does not."""
        said = [role for role in _ROLES if any(is_called(name, role) for name in self.columns.columns)]
        new = [
            column
            for column in other.columns
            if column.name not in self.columns.columns and not any(is_called(column.name, role) for role in said)
        ]
        return replace(self, columns=pl.DataFrame([*self.columns, *new]))

    def take(self, rows: Sequence[int]) -> "Sheet":
        return replace(
            self,
            names=[self.names[row] for row in rows],
            columns=self.columns[list(rows)] if self.columns.width else self.columns,
            lines=[self.lines[row] for row in rows] if self.lines else (),
        )


def read_sheet(grid: Grid) -> Sheet:
    table = Table.find(_upright(grid), SAMPLE + _OTHER_NAMES, TIME, CONDITION, REPLICATE)
    if (key := table.column(SAMPLE, _OTHER_NAMES)) is None:
        first = min(table.names)
        is_described = is_called(table.names[first], f"{TIME}|{CONDITION}|{REPLICATE}")
        key = table.require("sample", SAMPLE) if is_described else first
    if any(map(is_timed, table.names.values())) and table.column(TIME, SAMPLE) is None:
        message = f"Line {table.after} holds a time, so the header seems to be missing. Add one, such as sample,time."
        raise InputError("no_header", message, lines=[table.after])
    if len(table.sample) > 1 and not table.sample[0].cell(key) and not any(map(is_number, table.sample[0].cells)):
        table = _with_units(table)
    text = without_total(table.read(list(table.names))[0], str(min(table.names)))
    if text.is_empty():
        raise InputError("no_values", "The sample sheet lists no samples. Add a row for each.")
    if len(lines := text["line"].filter(text[str(key)].is_null())):
        raise InputError("sample_without_name", f"Line {lines[0]} names no sample. Name it or remove it.", lines=lines)
    others = [at for at in table.names if at != key]
    columns = table.pick(text, others)
    sheet = Sheet(text[str(key)].to_list(), columns, text["line"].to_list(), grid.container, grid.name)
    return _from_masigpro(_without_repeats(sheet))


def _upright(grid: Grid) -> Grid:
    """Turned, if the first column names more of what a sheet holds than any row does."""

    def roles(cells: Sequence[str]) -> int:
        names = [cell for cell in cells[:40] if not re.search(r"\d", cell)]
        return sum(any(is_called(name, role) for name in names) for role in (SAMPLE + _OTHER_NAMES, *_ROLES))

    head = [row for row in grid.head if row.filled > 1 and not row.is_comment][:30]
    first = min((next(at for at, cell in enumerate(row.cells) if cell) for row in head), default=0)
    down = roles([row.cell(first) for row in head])
    if down < 2 or any(roles(row.cells[first:]) >= down for row in head):
        return grid
    rows = [row for row in grid.rows() if row.filled > 1 and not row.is_comment]
    columns = to_block(rows, max(len(row.cells) for row in rows)).drop("line").fill_null("")
    note("transposed", f"Each column of {grid.name} was read as a sample. Its line numbers count columns.")
    turned = [Row(at, column.to_list()) for at, column in enumerate(columns, 1) if (column != "").any()]
    return ListGrid(grid.name, grid.options, grid.limits, grid.container, content=turned)


def _with_units(table: Table) -> Table:
    """Below a row that names no sample, and whose unit of time joins its column's name."""
    units, names = table.sample[0], dict(table.names)
    note("header_rows_joined", "The row below the header names no sample, and was read as units.", lines=[units.line])
    for at in table.columns(TIME):
        names[at] = f"{names[at]} {unit_of_column(units.cell(at)) or ''}".strip()
    return replace(table.skip(1), names=names, above=table.above)


def _without_repeats(sheet: Sheet) -> Sheet:
    """nf-core lists a sample once for each lane."""
    repeated = [name for name, times in Counter(sheet.names).items() if times > 1]
    if not repeated:
        return sheet
    design = [name for name in sheet.columns.columns if is_called(name, "|".join(_ROLES))]
    lines = [line for line, name in zip(sheet.lines, sheet.names, strict=True) if name in repeated]
    if len(set(zip(sheet.names, *(sheet.columns[name] for name in design), strict=True))) > len(set(sheet.names)):
        message = f"These samples have rows that disagree: {examples(repeated)}. Give each sample one row."
        raise InputError("duplicate_samples", message, lines=lines)
    note("repeated_samples_merged", f"The first row of these samples was used: {examples(repeated)}.", lines=lines)
    return sheet.take(pl.Series(sheet.names).arg_unique().to_list())


def _from_masigpro(sheet: Sheet) -> Sheet:
    """maSigPro has a 0/1 column per condition, and its `Replicate` numbers groups of replicates."""
    groups = [name for name in sheet.columns.columns if is_called(name, "replicates?")]
    flags = [column for column in sheet.columns if not is_called(column.name, f"{TIME}|replicates?")]
    if not (groups and flags and all(set(column) <= {"0", "1"} for column in flags)):
        return sheet
    chosen = [[column.name for column in flags if column[row] == "1"] for row in range(len(sheet.names))]
    if not all(chosen):
        return sheet
    note("masigpro_design", "The 0/1 columns gave the conditions. Replicate numbers groups, and is replicate_group.")
    columns = sheet.columns.drop(column.name for column in flags).rename({groups[0]: "replicate_group"})
    conditions = pl.Series("condition", ["+".join(names) for names in chosen])
    return replace(sheet, columns=columns.with_columns(conditions), format="masigpro_design")


def _loose(name: str) -> str:
    """A name as it survives R's `make.names`, a change of case and a file's path."""
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", file_stem(name).lower()))


def match_names(names: Sequence[str], listed: Sequence[str | None]) -> list[int | None]:
    """Where each name is listed: as written, or else loosely if that is one to one."""
    exact = {name: row for row, name in enumerate(listed)}
    taken = set(names)
    spare = [(_loose(name), row) for row, name in enumerate(listed) if name and name not in taken]
    uses = Counter(key for key, _ in spare) + Counter(_loose(name) for name in names if name not in exact)
    loose = {key: row for key, row in spare if uses[key] == 2}
    return [exact.get(name, loose.get(_loose(name))) for name in names]


def join(names: Sequence[str], sheet: Sheet) -> Sheet:
    """The sheet's rows in the order of `names`, found in its sample column or in any other that has them all."""
    rows = match_names(names, sheet.names)
    if None not in rows:
        matched = sheet.take([row for row in rows if row is not None])
        if pairs := [f"{a} = {b}" for a, b in zip(names, matched.names, strict=True) if a != b]:
            note("sample_names_matched_loosely", f"Samples took the sheet's spelling: {examples(pairs)}.")
    else:
        for column in sheet.columns:
            if column.is_unique().all() and None not in (found := match_names(names, column.to_list())):
                matched = sheet.take([row for row in found if row is not None])
                message = f"The samples were found in the sheet's column {column.name!r}, and took the sheet's names"
                note("sample_names_matched_loosely", f"{message}, as in {names[0]} = {matched.names[0]}.")
                break
        else:
            unmatched = [name for name, row in zip(names, rows, strict=True) if row is None]
            spare = [sheet.names[row] for row in sorted(set(range(len(sheet.names))) - set(rows))]
            raise InputError(
                "samples_do_not_match",
                f"The sample sheet {sheet.file} lacks {count(len(unmatched), 'sample')}: {examples(unmatched)}. "
                + (f"Only the sheet has {examples(spare)}. " if spare else "")
                + "Use the same names in both, or list columns that are no samples in the option annotation_columns.",
            )
    if unused := sorted(set(sheet.names) - set(matched.names)):
        note("sheet_rows_unused", f"The sheet lists samples that the data lacks: {examples(unused)}.")
    return matched
