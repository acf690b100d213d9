"""Expression with a row per gene and sample."""

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.ahead import map_ahead
from genetempo.core.formats.design import TIME, spelling_key
from genetempo.core.formats.matrix import DESIGN, GENE_ID, GENE_NAME, Matrix, name_samples
from genetempo.core.formats.numbers import is_text
from genetempo.core.formats.sample_names import is_timed
from genetempo.core.formats.sheets import SAMPLE, Sheet
from genetempo.core.formats.table import Table
from genetempo.core.ids import first_rows, numbered
from genetempo.core.journal import note

VALUE = r"(.* )?(value|count|expression|expr|tpm|fpkm|rpkm|cpm|abundance|intensity|signal|reads)s?"


def read_long(table: Table) -> Matrix | None:
    """None if the table is not a long one."""
    options = table.grid.options
    ids = table.named(options.id_column) if options.id_column else table.column(GENE_ID, GENE_NAME, "var 1")
    key = table.column(SAMPLE, "variable", besides=[ids])
    if key is None and len(table.names) == 3 and table.column("value") is not None:
        key = table.column("name|key|var 2", besides=[ids])  # as R's pivot_longer, gather and melt call it
    if ids is None or (key is None and table.column(TIME) is None) or len(table.names) > 60:
        return None
    design = [at for at in table.columns(DESIGN) if at != ids]
    spare = [at for at in table.names if at not in (ids, key, *design)]
    numeric = [at for at in spare if not all(map(is_text, table.cells(at)))]
    called = [at for at in table.columns(VALUE) if at in numeric] or numeric
    if (
        key is None
        and not options.value_column
        and (table.columns("[pq] value") or any(is_timed(table.names[at]) for at in numeric))
    ):
        return None  # the results of a test, whose `t` is no time
    genes_repeat = 2 * len(set(table.cells(ids))) <= len(table.sample)
    if key is None and not (table.columns(VALUE) or options.value_column or (genes_repeat and len(called) == 1)):
        return None  # a matrix, one of whose samples is called `time 0` or `T`
    if not options.value_column and len(called) != 1:
        names = examples([table.names[at] for at in called]) or "none"
        message = f"A long table needs one column of values, but has {names}. Name it in the option value_column."
        raise InputError("ambiguous_values", message)
    value = table.named(options.value_column) if options.value_column else called[0]
    others = [at for at in spare if at != value]
    text, values = table.read([ids, *([] if key is None else [key]), *design, *others], [value])
    return _pivot(table, text.with_columns(value=values[:, 0]), ids, key, design, others)


def _pivot(table: Table, rows: pl.DataFrame, ids: int, key: int | None, design: list[int], others: list[int]) -> Matrix:
    gene, sample = str(ids), [str(at) for at in (design if key is None else [key])]
    unnamed = pl.col(gene).is_null() | pl.all_horizontal(pl.col(sample).is_null())
    if len(lines := rows.filter(unnamed)["line"]):
        note("rows_without_id_dropped", f"{count(len(lines), 'row')} without a gene or a sample: dropped.", lines=lines)
        rows = rows.filter(~unnamed)
    if rows.is_empty():
        raise InputError("no_values", "There is no row below the header. Add one for each gene and sample.")
    gene_firsts, sample_firsts = map_ahead(lambda columns: _firsts(rows, *columns), ([gene], sample))
    (gene_rows, row), (sample_rows, column) = numbered(gene_firsts), numbered(sample_firsts)
    table.grid.limits.check("max_cells", len(gene_rows) * len(sample_rows))
    given = np.zeros(len(gene_rows) * len(sample_rows), bool)
    given[cells := row * np.int64(len(sample_rows)) + column] = True
    if absent := given.size - int(np.count_nonzero(given)):
        note("absent_rows_are_missing", f"{count(absent, 'pair')} of gene and sample without a row: read as missing.")
    if given.size - absent < len(rows):
        # A pair that comes again makes another row of that gene, to be refused or merged as in any matrix.
        again = rows.with_columns(again=pl.int_range(pl.len()).over(gene, *sample))
        gene_rows, row = numbered(_firsts(again, gene, "again"))
        table.grid.limits.check("max_cells", len(gene_rows) * len(sample_rows))
        cells = row * np.int64(len(sample_rows)) + column
    values = np.full((len(gene_rows), len(sample_rows)), np.nan)
    values.ravel()[cells] = rows["value"].to_numpy()
    genes, samples = rows[gene_rows], rows[sample_rows]

    def differs(at: int, firsts: np.ndarray) -> pl.Series:
        return rows[str(at)].ne_missing(rows[str(at)].gather(firsts))

    for at in design:
        if differs(at, sample_firsts).any():
            rows = rows.with_columns(spelling_key(pl.col(str(at))))
            if len(lines := rows["line"].filter(differs(at, sample_firsts))):
                message = f"Line {lines[0]} gives its sample another {table.names[at]!r} than an earlier line."
                raise InputError("duplicate_samples", f"{message} Make them agree.", lines=lines)
    of_samples = design + [at for at in others if not differs(at, sample_firsts).any()]
    of_genes = [at for at in others if at not in of_samples and not differs(at, gene_firsts).any()]
    if unused := [table.names[at] for at in others if at not in of_samples + of_genes]:
        note("columns_ignored", f"These columns were not used: {examples(unused)}. See value_column.")
    columns = table.pick(samples, of_samples)
    names = name_samples(table.pick(samples, design)) if key is None else samples[str(key)].to_list()
    sheet = Sheet(names, columns, samples["line"].to_list())
    return Matrix(
        "long", genes[gene], values, sheet, genes["line"], table.pick(genes, of_genes), () if key is None else None
    )


def _firsts(rows: pl.DataFrame, *columns: str) -> np.ndarray:
    """For each row, the first that has the same in these columns."""
    firsts = first_rows(rows[columns[0]])
    for column in columns[1:]:
        firsts = first_rows(pl.Series(firsts * np.int64(len(rows)) + first_rows(rows[column])))
    return firsts
