"""Gene ids: what they look like, those that a spreadsheet has spoilt, and tables that rename them."""

import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.grid import Grid
from genetempo.core.formats.matrix import GENE_ID, GENE_NAME
from genetempo.core.formats.table import Table
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note

_MONTH = r"(jan|feb|mar|mär|mrz|apr|may|jun|jul|aug|sep|oct|okt|nov|dec|dez)(t|ch|tember)?"
_DATE = (
    rf"(?i)^(\d\d?[-./ ] ?{_MONTH}([-./ ]\d{{2,4}})?|{_MONTH}[-/ ]\d\d(,? \d{{4}})?"
    r"|\d{4}[-/]\d\d?[-/]\d\d?([ T][\d:.]+)?|\d\d?[-/.]\d\d?[-/.](19|20)\d\d|\d\d?/\d\d?/\d\d)$"
)


def are_dates(ids: pl.Series) -> pl.Series:
    """Ids such as `2-Sep`. They cannot be restored: 1 March was MARCH1 or MARC1."""
    dates = ids.str.contains(_DATE).fill_null(False)
    numbers = ids.cast(pl.Int64, strict=False)
    if 0 < 2 * numbers.count() < len(ids) and (serials := numbers.is_between(35_000, 50_000)).sum() == numbers.count():
        dates |= serials.fill_null(False)  # day numbers among symbols
    return dates


def dates_to_drop(ids: pl.Series, dates: pl.Series, lines: pl.Series | None, action: str) -> pl.Series:
    """Refuse, drop or keep those of `ids` that are `dates`."""
    if dates.any():
        where = [] if lines is None else lines.filter(dates).unique(maintain_order=True).to_list()
        found = f"A spreadsheet turned {count(int(dates.sum()), 'gene id')} into dates: {examples(ids.filter(dates))}"
        found += f" (lines {examples(where)})." if where else "."
        if action == "refuse":
            message = f"{found} Restore the names, or give the option date_ids=drop or date_ids=keep."
            raise InputError("gene_ids_are_dates", message, lines=where)
        note("gene_ids_are_dates", f"{found} They were {'dropped' if action == 'drop' else 'kept'}.", lines=where)
    return dates & (action == "drop")


def share_like(cells: pl.Series, ids: pl.Series) -> float:
    """The share of `cells` that are written as some of `ids` are: in capitals, in lower case, as numbers, and so on."""

    def styles(texts: pl.Series) -> pl.Series:
        return texts.str.replace_all(r"[\d._-]", "").str.replace_all("[A-Z]+", "A").str.replace_all("[a-z]+", "a")

    return int(styles(cells).is_in(styles(ids.unique()).implode()).sum()) / max(len(cells), 1)


def read_id_map(grid: Grid) -> pl.DataFrame:
    """`old` and `new`, from the first two columns."""
    table = Table.find(grid, GENE_ID, GENE_NAME)
    if len(table.names) < 2:
        raise InputError("missing_column", "An id map needs two columns: the ids in the data, and their new names.")
    if table.column(f".*({GENE_ID}|{GENE_NAME})|from|to|old|new") is None:
        table = table.without_header()
    old, new, *_ = table.names
    pairs = table.text(old=old, new=new).drop("line").drop_nulls().unique(maintain_order=True)
    if len(several := pairs["old"].filter(pairs["old"].is_duplicated()).unique(maintain_order=True)):
        note("ambiguous_ids_mapped", f"The id map has several names for {examples(several)}. The first was used.")
    return pairs


def renamed(ids: pl.Series, id_map: pl.DataFrame) -> pl.Series:
    """Each id's new name, or the id itself if it has none."""
    known = ids.drop_nulls().unique(maintain_order=True)
    positions = match_or_refuse(known, id_map["old"], "the data", "the id map", noun="ids")
    found = positions >= 0
    message = f"{int(found.sum()):,} of {count(len(known), 'id')} were renamed by the id map."
    note("ids_mapped", message if found.all() else f"{message} These stay: {examples(known.filter(~found))}.")
    return ids.replace(known.filter(found), id_map["new"][positions[found]])
