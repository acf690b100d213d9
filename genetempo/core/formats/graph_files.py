"""Networks that are no tables: GraphML and Cytoscape JSON, read and written."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any
from xml.sax.saxutils import escape, quoteattr

import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.formats.containers import is_json, load_json
from genetempo.core.formats.networks import Edges
from genetempo.core.formats.source import File, parsing
from genetempo.core.kinds import Network
from genetempo.core.kinds.table import json_type

_GRAPHML_TYPES = {"string": "string", "integer": "long", "number": "double", "boolean": "boolean"}
_PARSERS: dict[str, Any] = {
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "boolean": lambda text: text.strip().lower() in ("true", "1"),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Record = dict[str, Any]


def read_graph(file: File) -> Edges | None:
    """None if the file is neither."""
    if b"<graphml" in file.start:
        with file.binary() as stream, parsing("GraphML"):
            return _edges("graphml", *_graphml(stream, file))
    if is_json(file) and isinstance(content := load_json(file), dict) and "elements" in content:
        with parsing("Cytoscape JSON"):
            return _edges("cytoscape", *_cytoscape(content["elements"]))
    return None


def _graphml(stream: IO[bytes], file: File) -> tuple[list[Record], list[Record]]:
    from defusedxml.ElementTree import iterparse

    keys, directed, cells = {}, False, 0
    nodes: list[Record] = []
    edges: list[Record] = []
    for event, element in iterparse(stream, events=("start", "end")):
        tag = element.tag.rpartition("}")[2]
        if event == "start":
            file.limits.check("max_cells", cells := cells + 1)
            directed = element.get("edgedefault") == "directed" if tag == "graph" else directed
        elif tag == "key" and element.get("attr.name"):
            parse, default = _PARSERS.get(element.get("attr.type"), str), element.findtext("{*}default")
            keys[element.get("id")] = (element.get("attr.name"), parse, element.get("for", "all"), default)
        elif tag in ("node", "edge"):
            given = {data.get("key"): data.text for data in element.iterfind("{*}data")}
            record = {
                name: parse(text)
                for key, (name, parse, owner, default) in keys.items()
                if owner in (tag, "all") and (text := given.get(key, default)) is not None
            }
            if tag == "node":
                nodes.append(record | {"node": element.attrib["id"]})
            else:
                ends = {end: element.attrib[end] for end in ("source", "target")}
                own = element.get("directed")
                edges.append({"directed": directed if own is None else own == "true"} | record | ends)
            element.clear()
    return nodes, edges


def _cytoscape(elements: Any) -> tuple[list[Record], list[Record]]:
    listed = elements if isinstance(elements, list) else [*elements.get("nodes", ()), *elements.get("edges", ())]
    nodes, edges = [], []
    for element in listed:
        record = {name: value for name, value in element["data"].items() if not isinstance(value, list | dict)}
        if "source" in record and "target" in record:
            record.pop("id", None)
            edges.append(record | {end: str(record[end]) for end in ("source", "target")})
        else:
            nodes.append({"node": str(record.pop("id"))} | record)
    return nodes, edges


def _edges(format: str, nodes: list[Record], edges: list[Record]) -> Edges:
    # Cytoscape and igraph number their nodes, and keep the gene in `name`.
    names = {node["node"]: node.get("name") for node in nodes}
    if all(re.fullmatch(r"n?\d+", id) and isinstance(name, str) for id, name in names.items()) and len(
        set(names.values())
    ) == len(names):
        for record, end in [
            *((node, "node") for node in nodes),
            *((e, end) for e in edges for end in ("source", "target")),
        ]:
            record[end] = names.get(record[end], record[end])
    links = _frame([{"weight": 1.0, "directed": False} | edge for edge in edges], "source", "target")
    if len(links):
        links = links.cast({"weight": pl.Float64, "directed": pl.Boolean}).drop("line", strict=False)
    return Edges(format, links, _frame(nodes, "node"))


def _frame(records: list[Record], *ids: str) -> pl.DataFrame:
    return (
        pl.DataFrame(records, infer_schema_length=None)
        if records
        else pl.DataFrame(schema=dict.fromkeys(ids, pl.String))
    )


def _records(frame: pl.DataFrame) -> Iterator[Record]:
    """Rows without their empty cells, in the types that both formats have."""
    floats = pl.selectors.float()
    frame = frame.with_columns(pl.when(floats.is_finite()).then(floats))
    frame = frame.cast({name: pl.String for name, dtype in frame.schema.items() if json_type(dtype) == "string"})
    return ({name: value for name, value in row.items() if value is not None} for row in frame.iter_rows(named=True))


def write_graphml(network: Network, file: IO[bytes]) -> None:
    for line in _graphml_lines(network):
        if _NOT_XML.search(line):
            raise InputError("wrong_format", "A name holds a control character, which XML forbids. Write TSV instead.")
        file.write(f"{line}\n".encode())


def _graphml_lines(network: Network) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    # NetworkX refuses edges that differ from the default, so a mixed graph says which are directed in an attribute.
    frames = {"node": network.nodes.drop("node"), "edge": network.edges.drop("source", "target")}
    keys: dict[tuple[str, str], str] = {}
    for tag, frame in frames.items():
        for name, dtype in frame.schema.items():
            key = keys[tag, name] = f"d{len(keys)}"
            type = _GRAPHML_TYPES[json_type(dtype)]
            yield f'<key id="{key}" for="{tag}" attr.name={quoteattr(name)} attr.type="{type}"/>'
    yield f'<graph edgedefault="{"directed" if network.edges["directed"].any() else "undirected"}">'
    for tag, frame, ids in (
        ("node", network.nodes, {"node": "id"}),
        ("edge", network.edges, {"source": "source", "target": "target"}),
    ):
        for record in _records(frame):
            attributes = " ".join(f"{attribute}={quoteattr(record.pop(column))}" for column, attribute in ids.items())
            data = "".join(
                f'<data key="{keys[tag, name]}">{escape(value) if isinstance(value, str) else json.dumps(value)}</data>'
                for name, value in record.items()
            )
            yield f"<{tag} {attributes}>{data}</{tag}>"
    yield "</graph>\n</graphml>"


def write_cytoscape(network: Network, file: IO[bytes]) -> None:
    nodes = [{"data": record | {"id": record["node"]}} for record in _records(network.nodes)]
    for node in nodes:
        del node["data"]["node"]
    edges = [{"data": record} for record in _records(network.edges)]
    file.write(json.dumps({"data": {}, "elements": {"nodes": nodes, "edges": edges}}, ensure_ascii=False).encode())
