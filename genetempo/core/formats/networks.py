"""Networks in tables: edge lists, adjacency matrices, STRING and BioGRID."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.edges import Edges
from genetempo.core.formats.gene_ids import share_like
from genetempo.core.formats.grid import Grid
from genetempo.core.formats.numbers import is_number, is_text
from genetempo.core.formats.plain_tables import with_types
from genetempo.core.formats.sample_names import is_timed
from genetempo.core.formats.sif import is_sif, read_sif
from genetempo.core.formats.table import Table, is_called, without_total
from genetempo.core.journal import note

_NODE = r"(gene|node|protein|interactor|symbol|id)"
_REGULATOR = r"regulator(y gene)?|tf|transcription factor"
_SOURCE = rf"{_REGULATOR}|(source|from)( {_NODE})?|{_NODE} [a1]|bait"
_TARGET = rf"(target|to|sink)( {_NODE})?|{_NODE} [b2]|prey"
_WEIGHTS = ("weight", "combined score", r"(.* )?(score|confidence|correlation|importance|strength)|cor|r|value")
_FLAG = "(is )?directed"
_TRUTH = dict.fromkeys(("true", "1", "yes", "t", "y", "directed"), True)
_TRUTH |= dict.fromkeys(("false", "0", "no", "f", "n", "undirected"), False)
_RESERVED = ("line", "source", "target", "weight", "directed")


def read_edges(grid: Grid) -> Edges:
    if is_sif(grid):
        return read_sif(grid)
    table = Table.find(grid, _SOURCE, _TARGET, "a|b", _FLAG, *_WEIGHTS)
    return _biogrid(table) or _string(table) or _adjacency(table) or _edge_list(table)


def _biogrid(table: Table) -> Edges | None:
    ends = [table.column(f"official symbol interactor {end}") for end in "ab"]
    if None in ends:
        return None
    systematic = [table.column(f"systematic name interactor {end}") for end in "ab"]
    rows = table.text(
        source=ends[0], target=ends[1], a=systematic[0], b=systematic[1], type=table.column("experimental system type")
    ).with_columns(pl.col(pl.String).replace("-", None))
    genetic = pl.col("type").str.to_lowercase().eq_missing("genetic")
    if len(lines := rows.filter(genetic)["line"]):
        message = f"{count(len(lines), 'genetic interaction')} dropped: only physical ones are edges."
        note("genetic_interactions_dropped", message, lines=lines)
    edges = rows.filter(~genetic).select("line", pl.coalesce("source", "a"), pl.coalesce("target", "b"), directed=False)
    return Edges("biogrid_tab3", edges)


def _string(table: Table) -> Edges | None:
    if not all(table.columns(name) for name in ("protein 1", "protein 2", "combined score")):
        return None
    edges = _edge_list(table, directed=False).edges
    if (edges["weight"] > 1).any():
        note("weights_rescaled", "STRING's scores are in thousandths, and were divided by 1000.")
        edges = edges.with_columns(weight=edges["weight"].to_numpy() / 1000)
    return Edges("string_links", edges)


def _adjacency(table: Table) -> Edges | None:
    first, *columns = table.names
    names, labels = [table.names[at] for at in columns], table.cells(first)
    if len(names) < 2 or not labels or any(map(is_text, table.cells(columns[0]))) or table.column(_SOURCE, _TARGET):
        return None
    # Regulators by targets is not square. It is known by its empty corner, or by rows that are mostly columns too.
    is_known = not table.names[first] or 2 * len(set(labels) & set(names)) > len(labels)
    if not set(labels) <= set(names) and (not is_known or any(is_timed(n) or is_number(n) for n in names)):
        return None
    text, weights = table.read([first], columns)
    sources, targets = text[str(first)], pl.Series(names)
    _require_one_spelling(sources, targets, text["line"])
    if np.isnan(weights).any():
        note("missing_weights", "Empty cells of the matrix were read as no edge.")
        weights[np.isnan(weights)] = 0
    rows, ends = np.nonzero(weights)
    directed = table.grid.options.directed
    if directed is None:
        directed = not sources.sort().equals(targets.sort())
        if not (directed or (rows <= ends).all() or (rows >= ends).all()):  # one half stands for both
            row_of, column_of = np.empty((2, len(targets)), int)
            row_of[targets.arg_sort()], column_of[sources.arg_sort()] = sources.arg_sort(), targets.arg_sort()
            directed = not np.allclose(weights[rows, ends], weights[row_of[ends], column_of[rows]])
        reading = "directed, from row to column" if directed else "undirected"
        note("direction_assumed", f"The matrix was read as {reading}. The option directed overrides it.")
    edges = {
        "line": text["line"][rows],
        "source": sources[rows],
        "target": targets[ends],
        "weight": weights[rows, ends],
    }
    return Edges("adjacency", pl.DataFrame(edges).with_columns(directed=directed), targets.to_frame("node"))


def _require_one_spelling(rows: pl.Series, columns: pl.Series, lines: pl.Series) -> None:
    """R makes HLA.C of HLA-C in the header alone. That would split the node, and make every edge directed."""
    if len(rows) != len(columns) or 2 * rows.eq_missing(columns).sum() <= len(rows):
        return
    if (is_odd := ~rows.is_in(columns.implode()).fill_null(True)).any():
        message = (
            f"The rows of this square matrix are named as its columns, except {examples(rows.filter(is_odd), 3)}, "
            f"whose columns are {examples(columns.filter(is_odd), 3)}. Give each node one name."
        )
        raise InputError("invalid_data", message, lines=lines.filter(is_odd))


def _edge_list(table: Table, directed: bool | None = None) -> Edges:
    options = table.grid.options
    source = table.column(_SOURCE)
    target = table.column(_TARGET, "gene", besides=[source])
    grades = [at for at in table.names if table.sample and all(map(is_text, table.cells(at)))]  # confidence A to E
    weight = table.named(options.value_column) if options.value_column else table.column(*_WEIGHTS, besides=grades)
    if source is None and table.column(_FLAG, *_WEIGHTS) is not None:  # alone, A and B may be nodes
        source, target = table.column("a"), table.column("b")
    if source is None or target is None:
        table, source, target, weight = _by_position(table, weight)
    worded = [at for at in grades if {cell.lower() for cell in table.cells(at)} <= {"directed", "undirected"}]
    flag = next(iter(table.columns(_FLAG) + worded), None)
    others = [at for at in table.names if at not in (source, target, weight, flag)]
    text, weights = table.read([at for at in table.names if at != weight], [] if weight is None else [weight])
    edges = text.select("line", source=str(source), target=str(target))
    if weight is not None:
        edges = edges.with_columns(weight=weights[:, 0])
    if flag is not None:
        edges = edges.with_columns(directed=text[str(flag)])
    elif options.directed is None:
        if directed is None:
            directed = is_called(table.names[source], _REGULATOR)
            reading = "directed" if directed else "undirected"
            note("direction_assumed", f"The edges were read as {reading}. The option directed overrides it.")
        edges = edges.with_columns(directed=directed)
    attributes = table.pick(text, others).rename(lambda name: f"{name}_as_given" if name in _RESERVED else name)
    edges = without_total(edges.hstack(with_types(attributes, table.grid, text["line"])), "source")
    if flag is not None:
        edges = edges.with_columns(directed=_truths(edges))
    if weight is not None and not table.names[weight] and set(edges["weight"].unique()) == {0, 1}:
        note("non_edges_dropped", f"{count(int((edges['weight'] == 0).sum()), 'row')} ending in 0: read as no edge.")
        nodes = pl.concat([edges["source"], edges["target"]]).drop_nulls().to_frame("node")
        return Edges("edge_list", edges.filter(pl.col("weight") == 1), nodes)
    return Edges("edge_list", edges)


def _truths(edges: pl.DataFrame) -> pl.Series:
    cells = edges["directed"].str.to_lowercase().str.replace(r"^([01])([.,]0+)?(e\+?0+)?$", "$1")
    truths = cells.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    if len(wrong := edges.filter(truths.is_null()).drop_nulls(["source", "target"])["line"]):
        raise InputError("invalid_data", f"Line {wrong[0]} must say true or false under directed.", lines=wrong)
    return truths


def _by_position(table: Table, weight: int | None) -> tuple[Table, int, int, int | None]:
    """Two columns of nodes and perhaps one of weights, under unknown names or none."""
    columns = [at for at in table.names if at not in table.columns(_FLAG)]
    if len(columns) < 2:
        raise InputError("missing_column", "An edge list needs two columns, source and target. Add the second.")
    # R and pandas write the rows' numbers first, under an empty name.
    is_numbered = len(columns) > 2 and not table.names[columns[0]]
    source, target, *others = columns[is_numbered:]
    ends = {table.names[source], table.names[target]}
    targets = table.cells(target)
    if any(map(is_timed, ends)) or any(re.fullmatch(r"-?\d{0,3}\.\d+", cell) for cell in targets):
        message = "The second column holds values, not nodes. An edge list has the columns source and target."
        raise InputError("wrong_format", message, lines=[table.after])
    if weight is None and others and is_number([table.names[others[0]], *table.cells(others[0])][-1]):
        weight = others[0]
    is_named = ends == {"a", "b"} or table.column(_SOURCE, _TARGET, _NODE, _FLAG) is not None
    if weight is not None or is_numbered:
        is_header = is_numbered or is_text(table.names[weight or 0])
    else:
        is_header = ends.isdisjoint(targets) if is_named else _names_columns(table, source, target)
    first = "its names" if is_header else "an edge"
    note(
        "columns_guessed",
        f"Columns {source + 1} and {target + 1} were read as source and target, and line {table.after} as {first}.",
    )
    return table if is_header else table.without_header(), source, target, weight


def _names_columns(table: Table, source: int, target: int) -> bool:
    """Whether the first line, in words that are not known, is a header and not an edge."""
    names = pl.Series([table.names[source], table.names[target]])
    rows = replace(table, above=()).text(source=source, target=target)
    nodes = pl.concat([rows["source"], rows["target"]]).drop_nulls()
    if nodes.is_empty() or names.is_in(nodes.implode()).any():
        return False
    if share_like(names, nodes) == 0 or re.fullmatch(r"(v|x|col(umn)?)[ _.]?1\t\1[ _.]?2", "\t".join(names), re.I):
        return True
    # Two words that stand nowhere else are an odd edge in a network whose other nodes recur.
    if names.str.contains(r"^\D+$").all() and nodes.is_duplicated().sum() > 0.8 * len(nodes):
        message = (
            f"Line {table.after}, {examples(names)}, may be a header or an edge. "
            "Make the first line the header source and target, in its place or above it."
        )
        raise InputError("no_header", message, lines=[table.after])
    return False
