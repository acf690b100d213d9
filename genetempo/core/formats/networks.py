"""Networks in tables: edge lists, adjacency matrices, SIF, STRING and BioGRID."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.formats.gene_ids import dates_to_drop, renamed
from genetempo.core.formats.grid import Grid
from genetempo.core.formats.numbers import is_number, is_text
from genetempo.core.formats.options import ReadOptions
from genetempo.core.formats.plain_tables import typed
from genetempo.core.formats.table import Table, is_called, without_total
from genetempo.core.journal import note
from genetempo.core.kinds import Network

_NODE = r"(gene|node|protein|interactor|symbol|id)"
_REGULATOR = r"regulator(y gene)?|tf|transcription factor"
_SOURCE = rf"{_REGULATOR}|(source|from)( {_NODE})?|({_NODE} )?a|{_NODE} 1"
_TARGET = rf"(target|to|sink)( {_NODE})?|({_NODE} )?b|{_NODE} 2"
_WEIGHTS = ("weight", "combined score", r"(.* )?(score|confidence|correlation|importance|strength)|cor|r|value")
_TRUTH = dict.fromkeys(("true", "1", "yes", "t", "y"), True) | dict.fromkeys(("false", "0", "no", "f", "n"), False)
SIF_DIRECTED, SIF_UNDIRECTED = "pd", "pp"
_DIRECTED_TYPES = r"(?i)^(pd|pr|rc|cr|->|-\||(activat|inhibit|repress|regulat|phosphorylat|control|catalysis).*)$"


@dataclass(frozen=True)
class Edges:
    """A network as a file has it, with any repeats and loops."""

    format: str
    edges: pl.DataFrame
    """`source`, `target`, and perhaps `line`, `weight`, `directed` and attributes."""
    nodes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"node": pl.String}))


def read_edges(grid: Grid) -> Edges:
    if grid.name.lower().removesuffix(".gz").endswith(".sif") or _looks_like_sif(grid):
        return _sif(grid)
    table = Table.find(grid, _SOURCE, _TARGET, *_WEIGHTS)
    return _biogrid(table) or _string(table) or _adjacency(table) or _edge_list(table)


def _looks_like_sif(grid: Grid) -> bool:
    types = {row.cell(1) for row in grid.head if not row.is_comment} - {""}
    return bool(types) and types <= {SIF_DIRECTED, SIF_UNDIRECTED}


def _sif(grid: Grid) -> Edges:
    rows = [row for row in grid.rows() if not row.is_comment]
    if lines := [row.line for row in rows if row.cell(1) and not any(row.cells[2:])]:
        message = f"Line {lines[0]} has a source and a type but no target. Add one, or leave the name alone."
        raise InputError("wrong_number_of_cells", message, lines=lines)
    edges = pl.DataFrame(
        [(row.line, row.cells[0] or None, target, row.cells[1]) for row in rows for target in row.cells[2:] if target],
        {"line": pl.Int64, "source": pl.String, "target": pl.String, "interaction": pl.String},
        orient="row",
    ).with_columns(directed=pl.col("interaction").str.contains(_DIRECTED_TYPES))
    if len(types := edges.filter("directed")["interaction"].unique(maintain_order=True)):
        note("direction_assumed", f"Edges of the types {examples(types)} are directed, and any others are not.")
    return Edges(
        "sif", edges, pl.DataFrame({"node": [row.cells[0] for row in rows if row.cells[0]]}, {"node": pl.String})
    )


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
    if len(names) < 2 or not labels or not set(labels) <= set(names) or any(map(is_text, table.cells(columns[0]))):
        return None
    text, weights = table.read([first], columns)
    sources, targets = text[str(first)], pl.Series(names)
    if np.isnan(weights).any():
        note("missing_weights", "Empty cells of the matrix were read as no edge.")
    weights = np.nan_to_num(weights, posinf=np.inf, neginf=-np.inf)
    directed = table.grid.options.directed
    if directed is None:
        square = weights[sources.arg_sort()][:, targets.arg_sort()]
        one_half = not np.tril(weights, -1).any() or not np.triu(weights, 1).any()
        directed = not (sources.sort().equals(targets.sort()) and (one_half or np.allclose(square, square.T)))
        reading = "directed, from row to column" if directed else "undirected"
        note("direction_assumed", f"The matrix was read as {reading}. The option directed overrides it.")
    rows, ends = np.nonzero(weights)
    edges = {
        "line": text["line"][rows],
        "source": sources[rows],
        "target": targets[ends],
        "weight": weights[rows, ends],
    }
    return Edges("adjacency", pl.DataFrame(edges).with_columns(directed=directed), targets.to_frame("node"))


def _edge_list(table: Table, directed: bool | None = None) -> Edges:
    options = table.grid.options
    source, target = table.column(_SOURCE), table.column(_TARGET)
    if source is not None and target is None:
        target = table.column("gene", besides=[source])
    weight = table.named(options.value_column) if options.value_column else table.column(*_WEIGHTS)
    if source is None or target is None:
        table, source, target, weight = _by_position(table, weight)
    flag = table.column("(is )?directed")
    others = [at for at in table.names if at not in (source, target, weight, flag)]
    text, weights = table.read(
        [at for at in (source, target, flag, *others) if at is not None], [] if weight is None else [weight]
    )
    edges = text.select("line", source=str(source), target=str(target))
    if weight is not None:
        edges = edges.with_columns(weight=weights[:, 0])
    if flag is not None:
        flags = (
            text[str(flag)]
            .str.to_lowercase()
            .str.strip_suffix(".0")
            .replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
        )
        if len(lines := text["line"].filter(flags.is_null())):
            raise InputError("invalid_data", f"Line {lines[0]} must say true or false under directed.", lines=lines)
        edges = edges.with_columns(directed=flags)
    elif options.directed is None:
        if directed is None:
            directed = is_called(table.names[source], _REGULATOR)
            reading = "directed" if directed else "undirected"
            note("direction_assumed", f"The edges were read as {reading}. The option directed overrides it.")
        edges = edges.with_columns(directed=directed)
    reserved = ("line", "source", "target", "weight", "directed")
    attributes = [
        typed(c).alias(f"{c.name}_as_given" if c.name in reserved else c.name) for c in table.pick(text, others)
    ]
    edges = without_total(edges.hstack(attributes), "source")
    if weight is not None and not table.names[weight] and set(edges["weight"].unique()) == {0, 1}:
        note("non_edges_dropped", f"{count(int((edges['weight'] == 0).sum()), 'row')} ending in 0: read as no edge.")
        nodes = pl.concat([edges["source"], edges["target"]]).drop_nulls().to_frame("node")
        return Edges("edge_list", edges.filter(pl.col("weight") == 1), nodes)
    return Edges("edge_list", edges)


def _by_position(table: Table, weight: int | None) -> tuple[Table, int, int, int | None]:
    """Two columns of nodes and perhaps one of weights, under unknown names or none."""
    if len(table.names) < 2:
        raise InputError("missing_column", "An edge list needs two columns, source and target. Add the second.")
    source, target, *others = table.names
    if any(re.fullmatch(r"-?\d*\.\d{1,9}", cell) for cell in table.cells(target)[:3]) or (
        len(others) > 1 and all(is_number(row.cell(at)) for row in table.sample[:3] for at in (target, *others))
    ):
        table.require("source", _SOURCE)
        table.require("target", _TARGET)
    if weight is None and others and table.sample and all(map(is_number, table.cells(others[0]))):
        weight = others[0]
    if (
        not (weight is not None and is_text(table.names[weight]))
        and table.column(f"{_SOURCE}|{_TARGET}|{_NODE}") is None
    ) or set(table.names.values()) & {*table.cells(source), *table.cells(target)}:
        table = table.without_header()
        if weight is None and others and all(map(is_number, table.cells(others[0]))):
            weight = others[0]
    note("columns_guessed", "No columns are called source and target, so the first two were read as those.")
    return table, source, target, weight


def to_network(found: Edges, id_map: pl.DataFrame | None, options: ReadOptions) -> Network:
    edges, nodes = found.edges, found.nodes
    defaults = {"line": pl.lit(None, pl.Int64), "weight": pl.lit(1.0), "directed": pl.lit(False)}
    edges = edges.with_columns(**{name: value for name, value in defaults.items() if name not in edges.columns})
    if options.directed is not None:
        edges = edges.with_columns(directed=options.directed)
    edges = _drop(
        edges, pl.col("source").is_null() | pl.col("target").is_null(), "rows_without_id_dropped", "without both ends"
    )
    if len(bad := edges.filter(~pl.col("weight").is_finite().fill_null(False))):
        ends = " to ".join(examples([end]) for end in bad.select("source", "target").row(0))
        message = f"The edge from {ends} has no finite weight. Give it one, or remove it."
        raise InputError("not_a_number", message, lines=bad["line"].drop_nulls())
    if options.min_weight is not None:
        edges = _drop(edges, pl.col("weight") < options.min_weight, "light_edges_dropped", "under min_weight")
    ids = _node_ids(nodes, edges)
    dates = ids.filter(dates_to_drop(ids, None, options.date_ids or "keep")).implode()
    edges = edges.filter(~pl.col("source").is_in(dates) & ~pl.col("target").is_in(dates))
    nodes = nodes.filter(~pl.col("node").is_in(dates))
    if id_map is not None:
        names = renamed(ids, id_map)
        edges = edges.with_columns(pl.col("source", "target").replace(ids, names))
        nodes = nodes.with_columns(pl.col("node").replace(ids, names))
    nodes = (
        _node_ids(nodes, edges)
        .to_frame("node")
        .join(nodes.unique("node", keep="first"), on="node", how="left", maintain_order="left")
    )
    edges = _drop(edges, pl.col("source") == pl.col("target"), "self_loops_dropped", "from a node to itself")
    return Network(nodes, _without_repeats(edges).drop("line"))


def _node_ids(nodes: pl.DataFrame, edges: pl.DataFrame) -> pl.Series:
    return pl.concat([nodes["node"], edges["source"], edges["target"]]).unique(maintain_order=True)


def _drop(edges: pl.DataFrame, unwanted: pl.Expr, code: str, why: str) -> pl.DataFrame:
    if len(dropped := edges.filter(unwanted)):
        note(code, f"{count(len(dropped), 'edge')} {why}: dropped.", lines=dropped["line"].drop_nulls())
    return edges.filter(~unwanted)


def _without_repeats(edges: pl.DataFrame) -> pl.DataFrame:
    swap = ~pl.col("directed") & (pl.col("source") > pl.col("target"))
    ends = [pl.when(swap).then(b).otherwise(a).alias(a) for a, b in (("source", "target"), ("target", "source"))]
    keys = edges.select(*ends, "directed", strength=pl.col("weight").abs()).with_row_index()
    strongest = keys.sort("strength", descending=True, maintain_order=True).unique(
        ["source", "target", "directed"], keep="first"
    )
    if repeats := len(edges) - len(strongest):
        note("repeated_edges_merged", f"{count(repeats, 'repeat')} of an edge: merged, keeping the strongest.")
    return edges[strongest["index"].sort()]
