"""Expression with a row per gene and sample."""

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.design import TIME, spelling_key
from genetempo.core.formats.matrix import DESIGN, GENE_ID, GENE_NAME, Matrix, name_samples
from genetempo.core.formats.numbers import is_text
from genetempo.core.formats.sample_names import is_timed
from genetempo.core.formats.sheets import SAMPLE, Sheet
from genetempo.core.formats.table import Table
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
    # A pair that comes again makes another row of that gene, to be refused or merged as in any matrix.
    rows = rows.with_columns(again=pl.int_range(pl.len()).over(gene, *sample))
    genes = rows.unique([gene, "again"], keep="first", maintain_order=True).with_row_index("row")
    samples = rows.unique(sample, keep="first", maintain_order=True).with_row_index("column")
    table.grid.limits.check("max_cells", len(genes) * len(samples))
    cells = rows.join(genes.select(gene, "again", "row"), on=[gene, "again"]).join(
        samples.select(*sample, "column"), on=sample, nulls_equal=True
    )
    values = np.full((len(genes), len(samples)), np.nan)
    values[cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["value"].to_numpy()
    if (absent := rows[gene].n_unique() * len(samples) - int((rows["again"] == 0).sum())) > 0:
        note("absent_rows_are_missing", f"{count(absent, 'pair')} of gene and sample without a row: read as missing.")

    rows = rows.with_columns(spelling_key(pl.col(str(at))) for at in design if str(at) not in sample)

    def is_fixed(at: int, by: list[str]) -> bool:
        return str(at) in by or rows.n_unique([*by, str(at)]) == rows.n_unique(by)

    for at in design:
        if not is_fixed(at, sample):
            first = pl.col(str(at)).first().over(sample)
            lines = rows.filter(pl.col(str(at)).ne_missing(first))["line"]
            message = (
                f"Line {lines[0]} gives its sample another {table.names[at]!r} than an earlier line. Make them agree."
            )
            raise InputError("duplicate_samples", message, lines=lines)
    of_samples = design + [at for at in others if is_fixed(at, sample)]
    of_genes = [at for at in others if at not in of_samples and is_fixed(at, [gene])]
    if unused := [table.names[at] for at in others if at not in of_samples + of_genes]:
        note("columns_ignored", f"These columns were not used: {examples(unused)}. See value_column.")
    columns = table.pick(samples, of_samples)
    names = name_samples(table.pick(samples, design)) if key is None else samples[str(key)].to_list()
    sheet = Sheet(names, columns, samples["line"].to_list())
    return Matrix(
        "long", genes[gene], values, sheet, genes["line"], table.pick(genes, of_genes), () if key is None else None
    )
