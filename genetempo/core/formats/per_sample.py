"""Expression with a file per sample: HTSeq, STAR, Salmon, kallisto, RSEM and StringTie."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.formats.ahead import map_ahead
from genetempo.core.formats.grid import Grid
from genetempo.core.formats.matrix import TALLY, Matrix
from genetempo.core.formats.matrix_formats import find_matrix
from genetempo.core.formats.numbers import is_number
from genetempo.core.formats.sample_names import file_stem
from genetempo.core.formats.sheets import Sheet
from genetempo.core.formats.source import about
from genetempo.core.formats.table import Table, is_called
from genetempo.core.journal import note
from genetempo.core.kinds.expression import Scale

_STRANDS = ("unstranded", "forward", "reverse")
_QUANTIFIERS: dict[str, tuple[str, str, Scale]] = {
    # The format: the column that it is known by, that of its values, and their scale.
    "salmon_quant": ("num reads", "num reads", "counts"),
    "kallisto_abundance": ("est counts", "est counts", "counts"),
    "rsem_results": ("expected count", "expected count", "counts"),
    "stringtie_abundance": ("coverage", "tpm", "linear"),
}


@dataclass(frozen=True)
class SampleFile:
    format: str
    table: Table
    values: list[int]
    scale: Scale | None = None


def recognise(table: Table) -> SampleFile | None:
    """None if the table is not one sample's counts."""
    if table.grid.container != "table":
        return None
    first, *others = table.names
    if table.names[first] == "N_unmapped" and len(others) == 3:
        return SampleFile("star_gene_counts", table.without_header(), others, "counts")
    if len(others) == 1 and is_number(table.names[others[0]]) and not is_called(table.names[first], "|gene( id)?"):
        return SampleFile("htseq_counts", table.without_header(), others)
    for format, (known_by, values, scale) in _QUANTIFIERS.items():
        if table.columns(known_by) and table.columns("tpm"):
            if wanted := table.grid.options.value_column:
                at = table.named(wanted)
                return SampleFile(format, table, [at], "linear" if at in table.columns("tpm|fpkm") else None)
            return SampleFile(format, table, table.columns(values)[:1], scale)
    if len(others) == 6 and table.column("gene id") == first and table.column("length") == others[4]:
        return SampleFile("featurecounts", table, others[5:], "counts")
    return None


def read_samples(grids: Iterable[Grid]) -> Matrix:
    """A column from each file. They must list the same genes, in any order."""
    names: list[str] = []
    columns: list[np.ndarray] = []
    for file, text, values in map_ahead(_read_sample, grids):
        grid, ids = file.table.grid, text.to_series(1)
        with about(grid.name):
            if not names:
                first, genes, lines, first_name = file, ids, text["line"], grid.name
            elif file.format != first.format:
                raise InputError("wrong_format", f"This is {file.format}, but {first_name} is {first.format}. Use one.")
            columns.append(values if ids.equals(genes) else values[_order(ids, genes, first_name)])
            names.append(file_stem(grid.name))
            grid.limits.check("max_cells", len(genes) * len(names))
    if len(first.values) > 1:
        raise _strand_not_stated(columns, ~genes.str.contains(TALLY).fill_null(False).to_numpy())
    if len(first.table.names) > 2 and (chosen := first.table.names[first.values[0]]):
        note("value_column_chosen", f"The values are {chosen!r}. See value_column.")
    if len(set(names)) < len(names):
        message = f"The files' names must tell the samples apart, but give {examples(names)}. Rename them."
        raise InputError("duplicate_samples", message)
    values = np.stack([column[:, 0] for column in columns]).T
    return Matrix(first.format, genes, values, Sheet(names, pl.DataFrame()), lines, scale=first.scale)


def _read_sample(grid: Grid) -> tuple[SampleFile, pl.DataFrame, np.ndarray]:
    with about(grid.name):
        file = recognise(table := find_matrix(grid)) or _two_columns(table)
        if len(file.values) > 1 and grid.options.strand:
            file = replace(file, values=[file.values[_STRANDS.index(grid.options.strand)]])
        return file, *file.table.read([min(file.table.names)], file.values)


def _two_columns(table: Table) -> SampleFile:
    if len(table.names) != 2:
        message = "Several files are read together only if each holds one sample. Give a whole matrix alone."
        raise InputError("wrong_format", message)
    return SampleFile("table", table, [max(table.names)])


def _order(ids: pl.Series, genes: pl.Series, first_name: str) -> np.ndarray:
    if not ids.sort().equals(genes.sort()):
        odd = sorted(set(ids.drop_nulls()) ^ set(genes.drop_nulls()))
        message = f"Its genes differ from those of {first_name}: {examples(odd)}. Count all against one annotation."
        raise InputError("genes_do_not_match", message)
    return ids.arg_sort().to_numpy()[np.argsort(genes.arg_sort().to_numpy())]


def _strand_not_stated(columns: list[np.ndarray], genes: np.ndarray) -> InputError:
    _, forward, reverse = sum(np.nansum(column[genes], axis=0) for column in columns) + np.zeros(3)
    share = reverse / max(forward + reverse, 1)
    likely = "reverse" if share > 0.8 else "forward" if share < 0.2 else "unstranded"
    return InputError(
        "strand_not_stated",
        f"STAR counts each sample in three ways. Give the option strand: {', '.join(_STRANDS)}. "
        f"{share:.0%} of the stranded counts are reverse, which suggests strand={likely}.",
    )
