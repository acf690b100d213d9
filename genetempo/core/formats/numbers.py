"""Cells to numbers: missing values, decimal commas and thousands marks."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, clip, count, examples
from genetempo.core.formats.grid import Grid
from genetempo.core.journal import note

MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "none", "nd", "-", "--", ".", "?"})
_SPREADSHEET_ERROR = r"^#(div/0!|value!|num!|ref!|name\?|null!)$"
_DECIMAL_COMMA = "The comma was read as the decimal mark."
# Only a decimal mark can stand before one, two, or four and more digits that end a cell.
_CLEAR_COMMA, _CLEAR_POINT = (rf"{mark}(\d\d?|\d{{4,}})(\t|$)" for mark in (",", r"\."))
_NUMBER = re.compile(r"[-+−]?(\d+([.,'\s]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    """In any notation."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def are_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(MISSING).fill_null(True)


def is_text(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def bare_numbers(cells: pl.Series) -> pl.Series | None:
    """None unless each cell is a float as programs write them, or missing."""
    numbers = cells.cast(pl.Float64, strict=False)
    others = cells.filter(numbers.is_null()).drop_nulls().unique()
    return numbers if are_missing(others).all() else None


class Numerals:
    """Reads the numbers of one file, which has one decimal mark throughout."""

    def __init__(self, grid: Grid, first_cells: Sequence[str] = ()) -> None:
        self.separator = grid.separator
        stated = grid.options.decimal or {".": ",", ",": "."}.get(grid.options.thousands or "")
        self.decimal = stated or grid.decimal
        shown = "\t".join(first_cells)
        if self.decimal is None and "." not in shown and re.search(_CLEAR_COMMA, shown):
            self.decimal = ","
        is_doubtful = not re.search(_CLEAR_POINT, shown) if self.separator == ";" else _may_group_by_points(first_cells)
        self._trusted = None if is_doubtful else "."

    @property
    def plain_mark(self) -> str | None:
        """The decimal mark with which a cell can be taken at its word, if there is one."""
        return self.decimal or self._trusted

    def parse(self, block: pl.DataFrame, lines: pl.Series, names: Sequence[str]) -> np.ndarray:
        """The block as a matrix. NaN is missing; text is refused."""
        if self.decimal == ",":
            note("decimal_comma", _DECIMAL_COMMA)
        texts = [at for at, dtype in enumerate(block.dtypes) if isinstance(dtype, pl.String)]
        if not texts:
            return block.to_numpy()
        columns, values = block.get_columns(), np.empty((block.width, len(lines)))
        for at in set(range(len(columns))) - set(texts):
            values[at] = columns[at].to_numpy()
        cells = _Cells(pl.concat([columns[at] for at in texts]), lines, [names[at] for at in texts])
        values[texts] = self._parse(cells).reshape(len(texts), len(lines))
        return values.T

    def _parse(self, cells: "_Cells") -> np.ndarray:
        if (numbers := self._at_once(cells.text)) is not None:
            return numbers.to_numpy()
        text = cells.text.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace("−", "-")
        if (errors := text.str.contains(_SPREADSHEET_ERROR)).any():
            message = "Spreadsheet errors such as #DIV/0! were read as missing values."
            note("spreadsheet_errors", message, lines=cells.lines_of(errors))
        text = text.set((text.is_in(MISSING) | errors).fill_null(False), None)
        self.decimal = self.decimal or self._decimal_mark(text, cells)
        group = r"[.' ]" if self.decimal == "," else r"[,' ]"
        grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{self.decimal or '.'}]\d*)?$")
        if grouped.any():
            note("thousands_marks", "Marks between thousands were ignored.")
            text = text.str.replace_all(group, "").zip_with(grouped.fill_null(False), text)
        if self.decimal == ",":
            note("decimal_comma", _DECIMAL_COMMA)
            text = text.str.replace_many({",": ".", ".": "?"})
        numbers = text.cast(pl.Float64, strict=False)
        if (wrong := numbers.is_null() & text.is_not_null()).any():
            others = f", and {count(int(wrong.sum()) - 1, 'more cell')} like it" if wrong.sum() > 1 else ""
            message = f"{cells.first(wrong)} is not a number{others}. Correct it, or write NA for a missing value."
            raise InputError("not_a_number", message, lines=cells.lines_of(wrong))
        return numbers.to_numpy()

    def _at_once(self, text: pl.Series) -> pl.Series | None:
        """None unless all are bare numbers, with one decimal mark that is beyond doubt, or missing."""
        if self.plain_mark != "." and text.str.contains(".", literal=True).any():
            return None
        return bare_numbers(text.str.replace(",", ".", literal=True) if self.decimal == "," else text)

    def _decimal_mark(self, text: pl.Series, cells: "_Cells") -> str | None:
        """The mark that the cells prove or the separator suggests. 1,234 alone proves nothing."""
        either = text.str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$")
        clear = text.filter(~either)
        points = clear.str.contains(r"^[-+]?[\d,' ]*\.\d+(e[-+]?\d+)?$|^[-+]?\d+(,\d{3}){2,}$").sum()
        commas = clear.str.contains(r"^[-+]?[\d.' ]*,\d+(e[-+]?\d+)?$|^[-+]?\d+(\.\d{3}){2,}$").sum()
        if points or commas:
            return "." if points >= commas else ","
        if not either.any():
            return None
        mark = "," if text.filter(either).str.contains(",").any() else "."
        among_whole = clear.str.contains(r"^[-+]?[1-9]\d*$").any()
        if clear.str.contains(r"^[-+]?\d{4,}$").any():  # thousands are not marked here
            return mark
        hundreds = clear.str.contains(r"^[-+]?[1-9]\d\d$").any()
        if mark == "." and not hundreds and not (among_whole and self.separator == ";"):
            return "."
        if mark == "," and self.separator == ("," if among_whole else ";"):
            return "." if among_whole else ","
        raise InputError(
            "ambiguous_number",
            f"In {cells.first(either)}, the {mark!r} may mark decimals or thousands. "
            f"Give the option decimal={mark} or thousands={mark} to say which.",
            lines=cells.lines_of(either)[:1],
        )


def _may_group_by_points(cells: Sequence[str]) -> bool:
    """718 beside 1.204, and no number that only a decimal point explains."""
    pointed = [cell for cell in cells if "." in cell]
    return bool(pointed) and all(re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", cell) for cell in pointed)


class _Cells:
    """Columns of text end to end, and where each cell came from."""

    def __init__(self, text: pl.Series, lines: pl.Series, names: Sequence[str]) -> None:
        self.text, self.lines, self.names = text, lines, names

    def lines_of(self, chosen: pl.Series) -> list[int]:
        return self.lines[chosen.arg_true() % len(self.lines)].unique().sort().head(100).to_list()

    def first(self, chosen: pl.Series) -> str:
        positions = chosen.arg_true().to_numpy()
        at = int(positions[np.argmin(positions % len(self.lines))])
        column, row = divmod(at, len(self.lines))
        return f"{clip(self.text[at])!r} (line {self.lines[row]}, column {examples([self.names[column]])})"
