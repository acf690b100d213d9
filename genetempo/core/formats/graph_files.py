"""Read networks that are no tables: GraphML and Cytoscape JSON."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import IO, Any, NamedTuple
from xml.parsers import expat

import polars as pl

from genetempo.core.formats.containers import is_json, load_json
from genetempo.core.formats.edges import Edges
from genetempo.core.formats.options import Limits
from genetempo.core.formats.source import File, parsing

_NUMBERS = {"int": pl.Int64, "long": pl.Int64, "float": pl.Float64, "double": pl.Float64}
_ITEMS = {"item": pl.Int64, "tag": pl.String, "id": pl.String, "target": pl.String, "directed": pl.Boolean}
_VALUES = {"item": pl.Int64, "key": pl.String, "text": pl.String}


def read_graph(file: File) -> Edges | None:
    """None if the file is neither."""
    if b"<graphml" in file.start:
        with file.binary() as stream, parsing("GraphML"):
            return _edges("graphml", *_graphml(stream, file.limits))
    if is_json(file, b'{"') and "elements" in (content := load_json(file)):
        with parsing("Cytoscape JSON"):
            return _edges("cytoscape", *_cytoscape(content["elements"], file.limits))
    return None


class _Elements(NamedTuple):
    keys: list[dict[str, str]]
    """The attributes of each `key`, and its `default`."""
    items: pl.DataFrame
    """The nodes and edges. An edge's `id` is its source."""
    values: pl.DataFrame


def _parse_graphml(stream: IO[bytes], limits: Limits) -> _Elements:
    """No tree is built: what each piece of the file holds goes into columns at once."""
    keys: list[dict[str, str]] = []
    items: list[Any] = []  # row after row, without a tuple for each
    values: list[Any] = []
    text: list[str] = []
    within, edge_defaults, key = [-1], [False], ""

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal key
        if tag == "data":
            key = attributes["key"]
            text.clear()
        elif tag == "edge":
            within.append(parser.CurrentByteIndex)
            directed = attributes["directed"] == "true" if "directed" in attributes else edge_defaults[-1]
            items.extend((within[-1], tag, attributes["source"], attributes["target"], directed))
        elif tag == "node":
            within.append(parser.CurrentByteIndex)
            items.extend((within[-1], tag, attributes["id"], None, None))
        elif tag == "graph":
            within.append(-1)
            edge_defaults.append(attributes.get("edgedefault") == "directed")
        elif tag == "key":
            keys.append(attributes)
        elif tag == "default":
            text.clear()
        elif ":" in tag:
            start(tag.rpartition(":")[2], attributes)

    def end(tag: str) -> None:
        if tag == "data":
            values.extend((within[-1], key, "".join(text) or None))
        elif tag in ("edge", "node", "graph"):
            within.pop()
            if tag == "graph":
                edge_defaults.pop()
        elif tag == "default" and text:
            keys[-1]["default"] = "".join(text)
        elif ":" in tag:
            end(tag.rpartition(":")[2])

    def refuse(*_: Any) -> None:
        raise ValueError("it declares XML entities or attributes")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text.append
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    item_blocks, value_blocks, cells, piece = [], [], 0, b"first"
    while piece:
        parser.Parse(piece := stream.read(1 << 20), not piece)
        item_blocks.append(_drained(items, _ITEMS))
        value_blocks.append(_drained(values, _VALUES))
        cells += len(item_blocks[-1]) + len(value_blocks[-1])
        limits.check("max_cells", cells + len(keys) + len(within))
    return _Elements(keys, pl.concat(item_blocks), pl.concat(value_blocks))


def _drained(cells: list[Any], schema: dict[str, Any]) -> pl.DataFrame:
    frame = pl.DataFrame({name: cells[at :: len(schema)] for at, name in enumerate(schema)}, schema)
    cells.clear()
    return frame


def _graphml(stream: IO[bytes], limits: Limits) -> tuple[pl.DataFrame, pl.DataFrame]:
    keys, items, values = _parse_graphml(stream, limits)
    by_key = values.partition_by("key", as_dict=True)

    def described(tag: str, **columns: str) -> pl.DataFrame:
        own = items.filter(pl.col("tag") == tag)
        frame = own.select(**columns)
        named = [key for key in keys if key.get("attr.name") and key.get("for", "all") in (tag, "all")]
        limits.check("max_cells", len(own) * len(named))
        for key in named:
            given = by_key.get((key["id"],), values.clear())
            joined = own[["item"]].join(given.unique("item", keep="last"), "item", "left", maintain_order="left")
            column = _typed(joined["text"].fill_null(pl.lit(key.get("default"), pl.String)), key.get("attr.type", ""))
            name = key["attr.name"]
            if column.count() and name not in ("node", "source", "target"):
                # NetworkX declares a key for each type of one attribute.
                frame = frame.with_columns(pl.coalesce(column, *{name} & set(frame.columns)).alias(name))
        return frame

    return described("node", node="id"), described("edge", source="id", target="target", directed="directed")


def _typed(texts: pl.Series, type: str) -> pl.Series:
    if type == "boolean":
        return texts.str.strip_chars().str.to_lowercase().is_in(["true", "1"])
    return texts.str.strip_chars().cast(_NUMBERS[type]) if type in _NUMBERS else texts


def _cytoscape(elements: Any, limits: Limits) -> tuple[pl.DataFrame, pl.DataFrame]:
    listed = elements if isinstance(elements, list) else chain(elements.get("nodes", ()), elements.get("edges", ()))
    nodes: list[dict[str, Any]] = []
    edges: list[dict[str, Any]] = []
    for element in listed:
        record = element["data"]
        (edges if "source" in record and "target" in record else nodes).append(record)
    return _frame(nodes, limits, node="id"), _frame(edges, limits, source="source", target="target")


def _frame(records: Sequence[dict[str, Any]], limits: Limits, **ids: str) -> pl.DataFrame:
    """The `ids` under their keywords, then the attributes that hold single values."""
    columns = [pl.Series(name, [str(record[key]) for record in records], pl.String) for name, key in ids.items()]
    names = dict.fromkeys(chain.from_iterable(records))
    limits.check("max_cells", len(records) * len(names))
    for name in names:
        if name != "id" and name not in ids:
            values = list(map(dict.get, records, repeat(name)))
            if set(map(type, values)).isdisjoint((list, dict)):
                columns.append(pl.Series(name, values, strict=False))
    return pl.DataFrame(columns)


def _edges(format: str, nodes: pl.DataFrame, edges: pl.DataFrame) -> Edges:
    # Cytoscape and igraph number their nodes, and keep the gene in `name`.
    ids, names = nodes["node"], nodes.get_column("name", default=pl.Series())
    are_names = names.dtype == pl.String and not names.has_nulls() and names.is_unique().all()
    if are_names and ids.str.contains(r"^n?\d+$").all():
        nodes, edges = (
            nodes.with_columns(node=names),
            edges.with_columns(pl.col("source", "target").replace(ids, names)),
        )
    for name, dtype, default in (("weight", pl.Float64, 1.0), ("directed", pl.Boolean, False)):
        if name in edges.columns:
            edges = edges.with_columns(pl.col(name).cast(dtype).fill_null(default))
    return Edges(format, edges.drop("line", strict=False), nodes)
