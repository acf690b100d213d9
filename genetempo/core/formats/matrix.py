"""A table of genes and samples, either way round, as a `Matrix`. A `Layout` says what is special about a format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice, pairwise, takewhile

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.design import CONDITION, REPLICATE, SUBJECT, TIME
from genetempo.core.formats.grid import FrameGrid, Row
from genetempo.core.formats.numbers import is_number, is_text
from genetempo.core.formats.sample_names import is_timed
from genetempo.core.formats.sheets import SAMPLE, Sheet, match_names
from genetempo.core.formats.table import Table, is_called
from genetempo.core.formats.times import parse_time
from genetempo.core.journal import note
from genetempo.core.kinds.expression import Scale

GENE_ID = (
    r"(ensembl|entrez)( gene)?( id)?|(gene|feature|probe( set)?|transcript|target|tracking|protein|locus|uniprot)s?"
    r"( (stable )?(ids?|tag))?|gen|id( ref)?|uid|y?orf"
)
GENE_NAME = r"(external |pr )?gene (name|symbol)s?|((hgnc|mgi) )?symbols?|names?"
DESIGN = f"{TIME}|{CONDITION}|{REPLICATE}|{SUBJECT}|series|batch"
TALLY = r"^(__[a-zQ_]+|N_(unmapped|multimapping|noFeature|ambiguous))$"  # HTSeq's and STAR's
_FEWEST_GENES = 90
_ANNOTATION = (
    rf"{GENE_ID}|{GENE_NAME}|(.* )?(length|description|biotype|annotation|position)|(entrez|ncbi|hgnc|tax) .*"
    r"|chr(om(osome)?)?( name)?|seq names?|(gene |tx )?(start|end|stop)|strand|width|gc( content)?|gweight|gorder"
    r"|notes?|comments?|total|sum|mean|average|median|sd|variance|base mean|ave expr|log 2? (fc|fold change|cpm)"
    r"|lfc se|stat|(adj )?[pq] val(ue)?|p adj|fdr|cluster|module|rank|index"
    r"|(gene |tx )chr(om(osome)?)?|copies|n (proteotypic )?sequences"
)
# Statistics of a sample or a time, which are no samples though their names may hold a time.
_STATISTIC = r"(.* )?(log 2? (fc|fold change)|[pq] val(ue)?|p adj|fdr|st dev|std err)( .*)?"


@dataclass(frozen=True)
class Matrix:
    """Values as a file has them: ids may be blank or repeat, and the samples are not yet understood."""

    format: str
    ids: pl.Series
    values: np.ndarray
    samples: Sheet
    lines: pl.Series | None = None
    """The line of each gene, if genes have lines."""
    info: pl.DataFrame = field(default_factory=pl.DataFrame)
    labels: Sequence[str] | None = None
    """Where to look for times and conditions, if not in the samples' names."""
    scale: Scale | None = None
    duplicates: str | None = None
    """How the format merges rows of one gene."""

    def keep(self, rows: pl.Series) -> "Matrix":
        return replace(
            self,
            ids=self.ids.filter(rows),
            values=self.values[rows.to_numpy()],
            lines=None if self.lines is None else self.lines.filter(rows),
            info=self.info.filter(rows) if self.info.width else self.info,
        )

    def lines_of(self, rows: pl.Series) -> Sequence[int]:
        return [] if self.lines is None else self.lines.filter(rows).head(100).to_list()

    def drop(self, rows: pl.Series, code: str, message: str) -> "Matrix":
        """Without these rows, and saying so."""
        if not (rows := rows.fill_null(False)).any():
            return self
        note(code, message, lines=self.lines_of(rows))
        return self.keep(~rows)


@dataclass(frozen=True)
class Layout:
    """What a format fixes. Whatever is left None is worked out from the table."""

    format: str
    ids: int | None = None
    samples: Sequence[int] | None = None
    annotations: Sequence[int] | None = None
    sample_name: Callable[[str], str] = str
    described_by: int | None = None
    """How many rows below the header describe the samples."""
    scale: Scale | None = None


def read_matrix(table: Table, layout: Layout, sheet: Sheet | None = None) -> Matrix:
    """Genes in rows."""
    options = table.grid.options
    ids = table.named(options.id_column) if options.id_column else layout.ids
    ids = _id_column(table) if ids is None else ids
    leading = _sample_rows(table, ids) if layout.described_by is None else table.sample[: layout.described_by]
    body = table.skip(len(leading))
    set_aside = {ids, *map(table.named, options.annotation_columns)}
    samples = [at for at in layout.samples or _sample_columns(body, ids, sheet) if at not in set_aside]
    if not samples or not body.sample:
        lacking = "column of numbers" if body.sample else "row below the header"
        message = f"There is no {lacking}. A matrix has a column of gene ids, then a column for each sample."
        raise InputError("no_values", message)
    if layout.samples is None:
        _require_header(table, ids, samples, sheet)
    annotations = sorted(set(layout.annotations or table.names) - {ids, *samples})
    names = [layout.sample_name(name) for name in _sample_names(table, samples)]
    text, values = replace(body, above=table.above).read([ids, *annotations], samples)
    if annotations:
        message = f"These columns describe genes, and are no samples: {examples(table.unique_names(annotations), 12)}."
        note("annotation_columns_set_aside", message)
    info = table.pick(text, annotations)
    described = _describe_samples(leading, ids, samples)
    return Matrix(
        layout.format, text[str(ids)], values, Sheet(names, described), text["line"], info, scale=layout.scale
    )


def _id_column(table: Table) -> int:
    """The first column, unless that numbers the rows or holds values."""
    first, *others = table.names
    cells, name = table.cells(first), table.names[first]
    texts = [at for at in others if any(is_text(row.cell(at)) for row in table.sample[-3:])]
    texts = [at for at in texts if not is_timed(table.names[at])]
    called = [at for pattern in (GENE_ID, GENE_NAME) for at in table.columns(pattern)]
    counts_rows = is_called(name, r"|x|#|no|index|row|unnamed 0|index level 0") and all(map(str.isdecimal, cells))
    if first in called or (
        not counts_rows and any(map(is_text, cells)) and not (called and len(set(cells)) < len(cells))
    ):
        return first
    if candidates := [at for at in called if at in texts] or called or texts[: bool(counts_rows or is_timed(name))]:
        note("id_column_chosen", f"The ids are from the column {table.names[candidates[0]]!r}. See id_column.")
        return candidates[0]
    if is_timed(name) or is_number(name) or not all(cell.isdecimal() for cell in cells if cell):
        message = f"The first column, {name!r}, holds values. Add a column of gene ids, or give the option id_column."
        raise InputError("missing_column", message, lines=[table.after])
    return first


def _sample_rows(table: Table, ids: int) -> list[Row]:
    """The rows below the header that are no genes: Mfuzz's `Time`, PCL's `EWEIGHT`, or a row of units."""

    def describes_samples(row: Row) -> bool:
        if row.cell(ids):
            return is_called(row.cell(ids), f"{DESIGN}|eweight|eorder|units?") and not _is_symbol(row.cell(ids))
        return not any(map(is_number, row.cells[ids:]))

    return list(takewhile(describes_samples, table.sample))


def is_design(label: str) -> bool:
    """Whether a row or column of this name describes samples."""
    return is_called(label, DESIGN) and not _is_symbol(label)


def _is_symbol(cell: str) -> bool:
    """Hpx, DPT and T are genes, though they spell a unit or a column's name."""
    return len(cell) <= 3 and not cell.islower() and cell.lower() not in ("day", "hpi", "dpi", "rep")


def _describe_samples(rows: Sequence[Row], ids: int, samples: Sequence[int]) -> pl.DataFrame:
    if rows:
        names = examples([row.cell(ids) or "(unnamed)" for row in rows])
        note("sample_rows_set_aside", f"These rows describe samples, and are no genes: {names}.", lines=dict(rows))
    described = {row.cell(ids) or f"line_{row.line}": [row.cell(at) for at in samples] for row in rows}
    return pl.DataFrame(described).with_columns(pl.all().replace(["", "-666"], None))


def _sample_columns(table: Table, ids: int, sheet: Sheet | None) -> list[int]:
    listed = set(sheet.names) if sheet else set()
    annotations = set(table.columns(_ANNOTATION))

    statistics = set(table.columns(_STATISTIC))
    if 2 * len(statistics) > len(table.names):  # then they are what the table is of
        statistics = set()
    if table.columns(".* (mean|avg|average)"):  # alone, SD may be a medium or short days
        statistics |= set(table.columns(".* (sd|sem?)"))
    if {"t", "P.Value"} <= set(table.names.values()):  # limma's
        statistics |= {at for at, name in table.names.items() if name in ("t", "B", "FC")}

    def is_sample(at: int) -> bool:
        if table.names[at] in listed:
            return True
        if at in statistics:
            return False
        if is_timed(table.names[at]):
            return True
        if at in annotations or (at < ids and not table.names[at]):
            return False
        if all(is_number(row.cell(at)) for row in table.sample[:3]):
            return True
        cells = table.cells(at)
        # Mostly numbers with some text is a sample with a fault, which must be refused and not set aside.
        return 3 * sum(map(is_number, cells)) >= sum(map(is_text, cells))

    return [at for at in table.names if at != ids and is_sample(at)]


def _require_header(table: Table, ids: int, samples: Sequence[int], sheet: Sheet | None) -> None:
    """A header of numbers is fine for times, but a first gene must not pass for one."""
    names, corner = [table.names[at] for at in samples], table.names[ids]
    if any(map(is_text, names)) or isinstance(table.grid, FrameGrid) or (sheet and set(names) <= set(sheet.names)):
        return
    times = [time.amount for name in names if (time := parse_time(name))]
    if len(times) == len(names) > 2 and times[0] == 0 and all(a < b for a, b in pairwise(times)):
        return
    if re.search(r"\d", corner) or not is_called(corner, f"|.*({GENE_ID}|{GENE_NAME}|time).*|{TIME}"):
        message = (
            f"Line {table.after} starts with {corner!r} and holds numbers, so the header seems to be missing. "
            "Add a first line of sample names; if this is it, call its first cell gene."
        )
        raise InputError("no_header", message, lines=[table.after])


def _sample_names(table: Table, samples: Sequence[int]) -> list[str]:
    """The header's names. If they repeat under a row of groups (`mock` over `0h`, `2h`), each gains its group."""
    names = [table.names[at] for at in samples]
    if "" in names:
        message = f"Column {samples[names.index('')] + 1} holds numbers but has no name. Name it or remove it."
        raise InputError("unnamed_column", message, lines=[table.after])
    if len(set(names)) < len(names) and table.above and table.above[-1].cell(samples[0]):
        groups = pl.Series([table.above[-1].cell(at) or None for at in samples]).forward_fill()
        names = [f"{group}_{'t' if is_number(name) else ''}{name}" for group, name in zip(groups, names, strict=True)]
        note("header_rows_joined", f"Two header rows were joined, as in {names[0]!r}.", lines=[table.above[-1].line])
    return names


def has_samples_in_rows(table: Table, sheet: Sheet | None) -> bool:
    if orientation := table.grid.options.orientation:
        return orientation == "samples_in_rows"
    first, *others = table.names
    header, labels = [table.names[at] for at in others], table.cells(first)
    if sheet and labels and header:
        down, across = (sum(row is not None for row in match_names(names, sheet.names)) for names in (labels, header))
        if down or across:
            return down > across
    header_sample = header[:: 1 + len(header) // 1000]
    if 10 * sum(map(is_timed, header_sample)) > len(header_sample) or not labels or not header:
        return False
    if is_called(table.names[first], TIME):
        return not all(map(is_number, header)) and not any(is_text(label) and not is_timed(label) for label in labels)
    is_label = [is_timed(label) or bool(re.fullmatch(r"(GSM|[SED]R[RX])\d+", label)) for label in labels]
    described = is_called(table.names[first], SAMPLE) and (table.column(TIME) or _has_fewer_rows(table, len(header)))
    return bool(described) or 2 * sum(is_label) > len(labels)


def _has_fewer_rows(table: Table, columns: int) -> bool:
    """Than columns, and than a list of genes would have. The sample of a wide table is too short to tell."""
    rows = (row for row in table.grid.rows() if row.line > table.after and not row.is_remark)
    return next(islice(rows, min(columns, _FEWEST_GENES) - 1, None), None) is None


def read_transposed(table: Table) -> Matrix:
    """Samples in rows. Without names they are DREAM4's: a new series starts wherever time starts again."""
    options, first = table.grid.options, min(table.names)
    key = table.named(options.id_column) if options.id_column else table.column(SAMPLE)
    if key is None and not is_called(table.names[first], DESIGN):
        key = first
    design = {at for at in table.columns(DESIGN) if at == first or not _is_symbol(table.names[at])}
    worded = (at for at in table.names if table.sample and is_text(table.sample[0].cell(at)))
    design |= {at for at in worded if all(map(is_text, table.cells(at)))}
    design |= set(map(table.named, options.annotation_columns))
    described = sorted(design - {key})
    genes = [at for at in table.names if at != key and at not in design]
    text, values = table.read(described if key is None else [key, *described], genes)
    if not values.size:
        raise InputError("no_values", "There are no values. Each row needs a sample, then a number for each gene.")
    note("transposed", "The rows were read as samples and the columns as genes. The option orientation overrides it.")
    columns = table.pick(text, described)
    ids, format = pl.Series([table.names[at] or None for at in genes], dtype=pl.String), table.grid.container
    if key is not None:
        names = text[str(key)].fill_null("").to_list()
    else:
        if described == [first] and (times := text[str(first)].cast(pl.Float64, strict=False)).count() == len(text):
            series = accumulate((later < earlier for earlier, later in pairwise(times)), initial=1)
            columns, format = columns.with_columns(replicate=pl.Series(list(series)).cast(pl.String)), "dream4"
        names = name_samples(columns)
    sheet = Sheet(names, columns, text["line"].to_list())
    return Matrix(format, ids, values.T, sheet, labels=() if key is None else None)


def name_samples(columns: pl.DataFrame) -> list[str]:
    """Names for samples that have only a description."""
    names = ["_".join(filter(None, row)) for row in columns.iter_rows()]
    if len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names, 1)]
    note("samples_named", f"The samples had no names, and were named after {examples(columns.columns)}.")
    return names
