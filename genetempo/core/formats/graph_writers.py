"""Write networks as GraphML and Cytoscape JSON. Polars builds each line from the columns."""

from typing import IO

import polars as pl

from genetempo.core.errors import InputError
from genetempo.core.kinds import Network
from genetempo.core.kinds.table import json_type

_GRAPHML_TYPES = {"string": "string", "integer": "long", "number": "double", "boolean": "boolean"}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_ROWS_AT_ONCE = 20_000


def write_graphml(network: Network, file: IO[bytes]) -> None:
    # NetworkX refuses edges that differ from the default, so a mixed graph says which are directed in an attribute.
    tables = {"node": _plain(network.nodes), "edge": _plain(network.edges)}
    ids = {"node": {"node": "id"}, "edge": {"source": "source", "target": "target"}}
    head = ['<?xml version="1.0" encoding="UTF-8"?>', '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']
    lines = {}
    for tag, frame in tables.items():
        texts = [pl.Series(frame.columns), *(column for column in frame if column.dtype == pl.String)]
        if any(text.str.contains(_NOT_XML).any() for text in texts):
            raise InputError("wrong_format", "A name holds a control character, which XML forbids. Write TSV instead.")
        attributes, data = [], []
        for at, (name, dtype) in enumerate(frame.schema.items()):
            text = pl.nth(at).str.replace_many(_ESCAPES) if dtype == pl.String else pl.nth(at)
            if name in ids[tag]:
                attributes.append(pl.format(f' {ids[tag][name]}="{{}}"', text))
            else:
                key, type = f"d{len(head) - 2}", _GRAPHML_TYPES[json_type(dtype)]
                escaped = name.translate(str.maketrans(_ESCAPES))
                head.append(f'<key id="{key}" for="{tag}" attr.name="{escaped}" attr.type="{type}"/>')
                data.append(pl.format(f'<data key="{key}">{{}}</data>', text))
        parts = [pl.lit(f"<{tag}"), *attributes, pl.lit(">"), *data, pl.lit(f"</{tag}>")]
        lines[tag] = pl.concat_str(parts, ignore_nulls=True)
    head.append(f'<graph edgedefault="{"directed" if network.edges["directed"].any() else "undirected"}">\n')
    file.write("\n".join(head).encode())
    for tag, frame in tables.items():
        _write_lines(frame, lines[tag], "\n", file)
    file.write(b"\n</graph>\n</graphml>\n")


def write_cytoscape(network: Network, file: IO[bytes]) -> None:
    nodes = network.nodes.drop("id", strict=False).rename({"node": "id"})
    for opening, frame in ((b'{"data":{},"elements":{"nodes":[', nodes), (b'],\n"edges":[', network.edges)):
        # Cytoscape takes an attribute's type from its values, so those that are missing are left out.
        members = (
            pl.when(column.is_not_null()).then(
                pl.struct(column).struct.json_encode().str.slice(1).str.strip_suffix("}")
            )
            for column in map(pl.nth, range(frame.width))
        )
        record = pl.concat_str(members, separator=",", ignore_nulls=True)
        file.write(opening)
        _write_lines(_plain(frame), pl.concat_str(pl.lit('{"data":{'), record, pl.lit("}}")), ",\n", file)
    file.write(b"]}}\n")


def _plain(frame: pl.DataFrame) -> pl.DataFrame:
    """In the types that both formats have."""
    floats = pl.selectors.float()
    frame = frame.with_columns(pl.when(floats.is_finite()).then(floats))
    return frame.cast({name: pl.String for name, dtype in frame.schema.items() if json_type(dtype) == "string"})


def _write_lines(frame: pl.DataFrame, line: pl.Expr, between: str, file: IO[bytes]) -> None:
    for at, rows in enumerate(frame.iter_slices(_ROWS_AT_ONCE)):
        file.write(between.encode() if at else b"")
        file.write(rows.select(line.str.join(between).cast(pl.Binary)).item())
