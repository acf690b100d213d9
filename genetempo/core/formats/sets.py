"""Gene sets and modules: tell the formats apart, and read those that are tables."""

import re
from functools import partial

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats import set_lists
from genetempo.core.formats.gene_ids import are_dates, dates_to_drop, renamed
from genetempo.core.formats.grid import COMMENT_MARKS, Grid, Row
from genetempo.core.formats.matrix import GENE_ID, GENE_NAME
from genetempo.core.formats.numbers import is_missing, is_number
from genetempo.core.formats.ragged import Ragged
from genetempo.core.formats.sample_names import file_stem
from genetempo.core.formats.table import Table, is_called, without_total
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets

_MODULE = r"(module|cluster|community|profile)s?( (id|label|colou?r|name|number|assignment))?s?|colou?rs?"
_SET = r"(gene set|set|term|go( term)?|pathway|category|signature|gs)s?( (id|accession))?"
_SET_NAME = r"((gene set|set|term|go( term)?|pathway|gs) )?(name|description)"
_SCORE = r"score|membership|probability|k me|weight"
_MEMBER = rf"{GENE_ID}|(?!names?$)({GENE_NAME})|members?|node"
_TERM_ID = r"(?:GO|HP|MP|KEGG):\d+|R-[A-Z]{3}-\d+|path:[a-z]+\d{5}|(?:hsa|mmu|map|ko)\d{5}"
_NEGATION = r"(?i)(^|\|)NOT($|[| ])"


def find_sets(grid: Grid) -> Table:
    return Table.find(grid, _MEMBER, _MODULE, _SET, _SET_NAME)


def is_module_table(grid: Grid) -> bool:
    table = find_sets(grid)
    return grid.suffix not in (".gmt", ".gmx") and bool(table.columns(_MODULE)) and not table.columns(_SET)


def read_sets(grid: Grid, kind: type[GeneSets], id_map: pl.DataFrame | None) -> tuple[str, GeneSets]:
    """The format, and the sets."""
    format, pairs = _detect(grid)
    pairs = _memberships_only(pairs)
    sets = kind.from_pairs(pairs)
    # Each id is looked at once, in the sets. The pairs are gone through again only if one needs mending.
    for mend in (
        _without_weights if format in ("gmt", "mcl") else None,
        _with_single_terms,
        # One spoilt member should not cost a whole database, so dates are kept unless the caller says otherwise.
        partial(_without_dates, action=grid.options.date_ids or "keep"),
    ):
        if mend and (mended := mend(sets, pairs)) is not None:
            pairs, sets = mended, kind.from_pairs(mended)
    if id_map is not None:
        sets = kind.from_pairs(pairs.with_columns(gene=renamed(pairs["gene"], id_map)))
    if kind is GeneSets and pairs.is_empty() and format not in ("module_table", "term_gene_table"):
        raise InputError("no_values", "There are no genes in this file. Export it again.")
    if repeats := len(pairs) - len(sets.members):
        note("repeated_members_merged", f"{count(repeats, 'repeat')} of a gene within its set: counted once.")
    return format, sets


def _memberships_only(pairs: pl.DataFrame) -> pl.DataFrame:
    """Without the rows that put no gene in a set."""
    if "qualifier" in pairs.columns:
        said = pairs["qualifier"].unique().drop_nulls()
        if len(negations := said.filter(said.str.contains(_NEGATION))):
            negated = pairs["qualifier"].is_in(negations.implode()).fill_null(False)
            message = f"{count(int(negated.sum()), 'annotation')} qualified by NOT: dropped."
            note("negated_annotations_dropped", message, lines=pairs["line"].filter(negated))
            pairs = pairs.filter(~negated)
    if len(lines := pairs["line"].filter(pairs["set"].is_null() | pairs["gene"].is_null())):
        note("rows_without_id_dropped", f"{count(len(lines), 'row')} without a set or a gene: dropped.", lines=lines)
        if (pairs := pairs.drop_nulls(["set", "gene"])).is_empty():
            raise InputError("no_values", "No row has both a set and a gene. Fill in both columns.", lines=lines)
    return pairs


def _without_weights(sets: GeneSets, pairs: pl.DataFrame) -> pl.DataFrame | None:
    if not sets.genes.str.contains(set_lists.WEIGHT).any():
        return None
    note("member_weights_ignored", "The weights after the genes, as in 'STAT1,1.0', were ignored.")
    return pairs.with_columns(pl.col("gene").str.replace(set_lists.WEIGHT, ""))


def _with_single_terms(sets: GeneSets, pairs: pl.DataFrame) -> pl.DataFrame | None:
    several = f"^({_TERM_ID})([,;| ]+({_TERM_ID}))+$"
    if not sets.ids.str.contains(several).any():
        return None
    note("member_lists_split", "Cells with several terms were split.")
    cells = pl.col("set")
    terms = pl.when(cells.str.contains(several)).then(cells.str.extract_all(_TERM_ID)).otherwise(pl.concat_list(cells))
    return pairs.with_columns(set=terms).explode("set")


def _without_dates(sets: GeneSets, pairs: pl.DataFrame, action: str) -> pl.DataFrame | None:
    if not len(dates := sets.genes.filter(are_dates(sets.genes))):
        return None
    dropped = dates_to_drop(pairs["gene"], pairs["gene"].is_in(dates.implode()), pairs["line"], action)
    return pairs.filter(~dropped) if dropped.any() else None


def _detect(grid: Grid) -> tuple[str, pl.DataFrame]:
    """The format, and rows of `line`, `set`, `name`, `gene` and perhaps `score` and `qualifier`."""
    rows = [row for row in grid.head if not row.is_comment]
    if grid.head[0].cells[0].startswith("!gaf") or (rows and rows[0].cell(12).startswith("taxon:")):
        return "gaf", _gaf(grid)
    if grid.suffix == ".gmt" or grid.options.genes_from or not rows:
        return set_lists.read_lines(grid)
    if grid.suffix == ".gmx":
        return "gmx", set_lists.read_columns(grid, described=True)
    if set_lists.are_clusters(grid):
        return set_lists.read_lines(grid, genes_from=1)
    table = find_sets(grid)
    first, (group, gene) = min(table.names), _set_and_gene(table)
    if len(table.names) == 1 or (len(rows) == 1 and gene is None and grid.separator != "\t"):
        return "gene_list", set_lists.read_list(grid, _MEMBER)
    if group is not None:
        return "module_table" if is_module_table(grid) else "term_gene_table", _members(table, group, gene)
    if gene is not None or not table.names[first]:
        return _genes_with_columns(table, first if gene is None else gene)
    return _detect_unnamed(table, rows)


def _set_and_gene(table: Table) -> tuple[int | None, int | None]:
    """The columns that are called so, if any are."""
    terms = [at for at in table.columns("id") if all(re.fullmatch(_TERM_ID, cell) for cell in table.cells(at))]
    gene = table.column(_MEMBER, besides=terms)
    if terms and gene is not None:
        return terms[0], gene
    # A bare `name` after the gene is the gene's, and a category is that of the term beside it.
    of_gene = table.columns("name|description") if gene == min(table.names) else []
    group = table.column(f"(?!category$){_SET}", _SET, _MODULE, _SET_NAME, besides=of_gene)
    if group is None and gene in table.columns("targets?"):
        group = table.column("source|tf|regulator")
    return group, table.column(_MEMBER)


def _detect_unnamed(table: Table, rows: list[Row]) -> tuple[str, pl.DataFrame]:
    """By shape, when neither the file's name nor a header says what it is."""
    if any(re.fullmatch(r"-?\d*\.\d+", cell) for cell in rows[-1].cells):
        message = "This holds numbers, not sets of genes. Give a GMT file, or name the columns set and gene."
        raise InputError("wrong_format", message)
    if all(row.cell(1).startswith("R-") and row.cell(2).startswith("http") for row in rows):  # Reactome's own tables
        return "term_gene_table", table.without_header().text(set=1, name=3, gene=0)
    whole = table.grid.ragged()  # a column may end far down
    whole = whole.keep(~whole.start_with(*COMMENT_MARKS))
    is_narrow = (whole.filled <= 2).all()
    if is_narrow and len(table.names) == 2 and _are_pairs(whole, list(table.names)):
        return _unnamed_pairs(table.without_header())
    if is_narrow or set_lists.are_columns(whole):
        second = rows[1].cells if rows[1:] else []
        described = any(is_missing(cell) or " " in cell or is_called(cell, "genes") for cell in second)
        return "gmx", set_lists.read_columns(table.grid, described)
    note("columns_guessed", "Each line was read as in a GMT file: a set's name first, and its genes last.")
    return set_lists.read_lines(table.grid)


def _are_pairs(rows: Ragged, columns: list[int]) -> bool:
    """Whether two columns are sets and their members, or else two lists of genes, in which nothing repeats."""
    cells = [rows.text.filter(rows.columns == at) for at in columns]
    if any(column.tail(1).str.contains(f"^({_TERM_ID})").any() for column in cells):
        return True
    is_whole = bool((rows.filled[-2:] == 2).all())
    return is_whole and (len(rows) < 3 or any(column.n_unique() < 0.9 * len(column) for column in cells))


def _gaf(grid: Grid) -> pl.DataFrame:
    rows = [row for row in grid.head if not row.is_comment]
    if not rows:
        raise InputError("no_values", "This GAF file has no annotations. Download it again.")
    comments = [row.line for row in grid.head if row.line < rows[0].line]
    table = Table(grid, dict.fromkeys(range(max(15, len(rows[0].cells))), ""), max(comments, default=0), rows)
    return table.text(set=4, name=None, gene=2, qualifier=3)


def _members(table: Table, group: int, gene: int | None) -> pl.DataFrame:
    """A row per member, or per set with its members in one cell."""
    score = table.column(_SCORE)
    if gene is None:
        first = min(table.names)  # R's row names, or a column with a name of its own
        spare = [at for at in table.names if at not in (group, score)]
        gene = first if first in spare else spare[0] if len(spare) == 1 else table.require("gene", _MEMBER)
    name = table.column(_SET_NAME, besides=[group, gene])
    columns = {"set": group, "name": name, "gene": gene, "qualifier": table.column("qualifier")}
    text, scores = table.read([at for at in columns.values() if at is not None], [] if score is None else [score])
    pairs = text.select(
        "line", **{to: pl.lit(None, pl.String) if at is None else str(at) for to, at in columns.items()}
    )
    if score is not None:
        pairs = pairs.with_columns(score=np.where(np.isinf(scores[:, 0]), np.nan, scores[:, 0]))
    if unused := [table.names[at] for at in table.names if at not in (*columns.values(), score)]:
        note("columns_ignored", f"These columns were not used: {examples(unused)}.")
    pairs = without_total(pairs, "set" if group < gene else "gene")
    is_plural = is_called(table.names[gene], "genes|members|gene (ids|symbols)") or table.names[gene] == "geneID"
    if is_plural and pairs["gene"].str.contains("[,;/ ]").any():
        note("member_lists_split", f"The cells of {table.names[gene]!r} were split into genes.")
        pairs = pairs.with_columns(pl.col("gene").str.extract_all(r"[^,;/\s]+")).explode("gene")
    if is_called(table.names[group], _MODULE):
        labels = pairs["set"].unique()
        labels = labels.filter(labels.str.to_lowercase().is_in(["grey", "-1", "na", "unassigned"]))
        unassigned = pairs["set"].is_in(labels.implode()).fill_null(False)
        if len(left := pairs.filter(unassigned)):
            message = f"{count(len(left), 'gene')} labelled {left['set'][0]!r}, which means no module: left out."
            note("unassigned_genes_dropped", message, lines=left["line"])
            pairs = pairs.filter(~unassigned)
    # R lists a gene that has no term under NA.
    if (pairs["set"] == "NA").any() and pairs["set"].str.contains(f"^({_TERM_ID})$").any():
        pairs = pairs.with_columns(pl.col("set").replace("NA", None))
    return pairs


def _genes_with_columns(table: Table, gene: int) -> tuple[str, pl.DataFrame]:
    """Genes with one label each, as R writes a vector of clusters; or any table of genes, as one set."""
    others = [at for at in table.names if at != gene]
    labels = table.cells(others[0]) if len(others) == 1 else []
    are_labels = len(set(labels)) < len(labels) and not any(is_number(label) and "." in label for label in labels)
    if are_labels and not is_called(table.names[others[0]], _MEMBER):
        return "term_gene_table", _members(table, others[0], gene)
    if len(others) > 1 and (pairs := _memberships(table, gene, others)) is not None:
        return "membership_matrix", pairs
    if others:
        note("columns_ignored", f"The genes are one set. Not used: {examples([table.names[at] for at in others])}.")
    pairs = without_total(table.text(gene=gene, name=None), "gene")
    return "gene_list", pairs.with_columns(set=pl.lit(file_stem(table.grid.name)))


def _memberships(table: Table, gene: int, sets: list[int]) -> pl.DataFrame | None:
    """A column per set: 0 or 1, or Mfuzz's shares that add up to 1. None if the columns hold anything else."""
    if not all(re.fullmatch(r"[01]([.,]\d+)?|\d([.,]\d+)?[eE]-\d+", cell) for at in sets for cell in table.cells(at)):
        return None
    text, shares = table.read([gene], sets)
    if np.isin(shares, (0, 1)).all():
        rows, columns = np.nonzero(shares)
    elif (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1, atol=0.02):
        note("strongest_membership_kept", "Each gene was put in the cluster in which its membership is highest.")
        rows, columns = np.arange(len(shares)), shares.argmax(axis=1)
    else:
        return None
    names = pl.Series(table.unique_names(sets))
    pairs = text[rows].select("line", gene=str(gene), name=pl.lit(None, pl.String))
    return pairs.with_columns(set=names[columns], score=shares[rows, columns])


def _unnamed_pairs(table: Table) -> tuple[str, pl.DataFrame]:
    """The sets are the column that holds term ids, or else the one that repeats more."""
    pairs = table.text(a=min(table.names), b=max(table.names), name=None)

    def rank(column: str) -> tuple[bool, int]:
        return not re.match(_TERM_ID, pairs[column][-1] or ""), pairs[column].n_unique()

    group, gene = sorted("ab", key=rank)
    message = (
        f"No column is called set or gene, so each line is a member, with its set in column {'ab'.index(group) + 1}."
    )
    note("columns_guessed", message)
    return "term_gene_table", pairs.rename({group: "set", gene: "gene"})


def names_sets(grid: Grid) -> bool:
    """Whether the file's name or header says that it holds sets."""
    return grid.suffix in (".gmt", ".gmx", ".gaf") or bool(find_sets(grid).columns(_SET))
