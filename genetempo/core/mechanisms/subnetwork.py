"""From ensembles of paths to confidences, roles, and the outputs of `physical_subnetworks`."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import count, examples
from genetempo.core.journal import note
from genetempo.core.kinds import Chart, Network, Table
from genetempo.core.mechanisms.ensemble import Ensemble
from genetempo.core.mechanisms.interactome import Interactome, Pair, Path
from genetempo.core.sharded import Arrays

_TEXT, _WHOLE, _REAL, _FLAG = pl.String, pl.Int64, pl.Float64, pl.Boolean
_SUPPORT = {"confidence": _REAL, "fdr": _REAL, "significant": _FLAG}
_NODES = {"node": _TEXT, "module": _TEXT, "role": _TEXT, "type": _TEXT, **_SUPPORT}
_EDGES = {"source": _TEXT, "target": _TEXT, "module": _TEXT, "oriented": _FLAG, **_SUPPORT}
_PATHS = {
    **dict.fromkeys(("module", "path", "source", "via_1", "via_2", "sink"), _TEXT),
    "length": _WHOLE,
    "confidence": _REAL,
    "significant": _FLAG,
}
_SUMMARY = {
    "module": _TEXT,
    "status": _TEXT,
    "gap": _REAL,
    **dict.fromkeys(("pairs", "candidate_paths", "connected_pairs", "costly_intermediates"), _WHOLE),
    **dict.fromkeys(("null_connected_pairs", "null_costly_intermediates", "p"), _REAL),
}
_CONNECTED = Chart(
    mark="point",
    title="Pairs connected in each module, against random regulators",
    x="null_connected_pairs",
    x_title="Pairs connected, random regulators (mean)",
    y="connected_pairs",
    y_title="Pairs connected",
    origin=True,
    diagonal=True,
    label="module",
)


class Subnetworks(NamedTuple):
    network: Network
    paths: Table
    nodes: Table
    summary: Table
    pairs: Table


class Task(NamedTuple):
    """One module, in nodes of the interactome; -1 is a regulator that it lacks."""

    module: str
    nodes: np.ndarray
    types: list[str | None]
    pairs: list[Pair]


def _items(path: Path) -> list[Pair]:
    """A path's edges, and its nodes, each as a pair with itself."""
    return [*zip(path, path, strict=True), *pairwise(path)]


def summarise_run(
    paths: Sequence[Path], ensemble: Ensemble, free: Collection[int], max_length: int, with_paths: bool
) -> Arrays:
    """`items` has each node's and edge's ends and confidence; `totals` the pairs, costly nodes and gap (or NaN)."""
    used, solutions = ensemble.used, ensemble.used.shape[1]
    having: dict[Pair, int] = defaultdict(int)  # a bit for each solution
    for row in np.flatnonzero(used.any(axis=1)).tolist():
        bits = int.from_bytes(np.packbits(used[row]).tobytes())
        for item in _items(paths[row]):
            having[item] |= bits
    first = [paths[row] for row in np.flatnonzero(used[:, 0]).tolist()]
    costly = {node for path in first for node in path if node not in free}
    totals = len({(path[0], path[-1]) for path in first}), len(costly), ensemble.gap
    arrays = {
        "items": np.array([(*item, bits.bit_count() / solutions) for item, bits in having.items()]).reshape(-1, 3),
        "totals": np.array([totals], float),
    }
    if with_paths:
        padded = [path + (-1,) * (max_length + 1 - len(path)) for path in paths]
        arrays |= {"paths": np.array(padded, int).reshape(-1, max_length + 1), "confidence": used.mean(axis=1)}
    return arrays


@dataclass
class Assembly:
    """Collects the rows of each table, module by module."""

    graph: Interactome
    preferred: Collection[int]
    threshold: float
    null_runs: int
    rows: dict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: defaultdict(list))
    null_timeouts: int = 0

    def __post_init__(self) -> None:
        self._names = self.graph.names.to_list()

    def add(self, task: Task, real: Arrays, null: list[Arrays]) -> None:
        reported: set[Pair] = set()
        for padded, confidence in zip(real["paths"].tolist(), real["confidence"].tolist(), strict=True):
            path, passes = tuple(node for node in padded if node >= 0), confidence >= self.threshold
            names = [self._names[node] for node in path]
            via = [*names[1:-1], None, None][:2]  # an id may itself hold a ">"
            self.rows["paths"].append(
                (task.module, ">".join(names), names[0], *via, names[-1], len(path) - 1, confidence, passes)
            )
            reported.update(_items(path) if passes else ())
        self._add_items(task, real["items"], np.vstack([np.empty((0, 3)), *(part["items"] for part in null)]), reported)
        (connected, costly, gap), candidates = real["totals"][0], len(real["paths"])
        status = "optimal" if np.isnan(gap) else "time_limit"
        if not candidates:
            status = "no_path" if task.pairs else "no_pairs"
        chance: tuple[float | None, ...] = (None, None, None)
        if null:
            pairs, nodes, gaps = np.vstack([part["totals"] for part in null]).T
            as_good = (pairs > connected) | ((pairs == connected) & (nodes <= costly))
            chance = pairs.mean(), nodes.mean(), (1 + as_good.sum()) / (1 + len(pairs))
            self.null_timeouts += int(np.isfinite(gaps).sum())
        counts = len(task.pairs), candidates, int(connected), int(costly)
        self.rows["summary"].append((task.module, status, float(np.nan_to_num(gap)), *counts, *chance))

    def _add_items(self, task: Task, items: np.ndarray, null: np.ndarray, reported: set[Pair]) -> None:
        by_chance = defaultdict(list)
        for a, b, confidence in null[np.isin(null[:, 0], items[:, 0]) & np.isin(null[:, 1], items[:, 1])].tolist():
            by_chance[a, b].append(confidence)
        types = dict(zip(task.nodes.tolist(), task.types, strict=True))
        sources, sinks = ({pair[end] for pair in task.pairs} for end in (0, 1))
        roles = dict.fromkeys(self.preferred, "preferred") | dict.fromkeys(types, "regulator")
        roles |= dict.fromkeys(sources, "source") | dict.fromkeys(sinks, "sink")
        roles |= dict.fromkeys(sources & sinks, "source_and_sink")
        for (a, b), confidence in zip(items[:, :2].astype(int).tolist(), items[:, 2].tolist(), strict=True):
            often = sum(other >= min(confidence, self.threshold) for other in by_chance[a, b])
            support = confidence, often / self.null_runs if self.null_runs else None, (a, b) in reported
            if a == b:
                self.rows["nodes"].append(
                    (self._names[a], task.module, roles.get(a, "intermediate"), types.get(a), *support)
                )
            else:
                oriented = not self.graph.is_directed(a, b)
                self.rows["edges"].append((self._names[a], self._names[b], task.module, oriented, *support))

    def finish(self, pairs: pl.DataFrame) -> Subnetworks:
        schemas = {"nodes": _NODES, "edges": _EDGES, "paths": _PATHS, "summary": _SUMMARY}
        nodes, edges, paths, summary = (pl.DataFrame(self.rows[name], schemas[name], orient="row") for name in schemas)
        nodes, edges, paths = (
            frame.sort(pl.col("module").rle_id(), -pl.col("confidence"), frame.columns[0], frame.columns[1])
            for frame in (nodes, edges, paths)
        )
        self._note(summary, paths)
        # A node of several modules shows the one in which it is surest.
        surest = nodes.sort("significant", "confidence", descending=True, maintain_order=True)
        merged = surest.group_by("node", maintain_order=True).agg(
            pl.exclude("module").first(), modules=pl.col("module").str.join(";")
        )
        network = Network(merged, edges.with_columns(weight="confidence", directed=pl.lit(True)))
        best = paths.group_by("module", "source", "sink").agg(
            paths=pl.len().cast(_WHOLE), confidence=pl.max("confidence")
        )
        pairs = pairs.join(best, on=["module", "source", "sink"], how="left", maintain_order="left").fill_null(0)
        return Subnetworks(
            network, Table(paths), Table(nodes), Table(summary, [_CONNECTED] if self.null_runs else []), Table(pairs)
        )

    def _note(self, summary: pl.DataFrame, paths: pl.DataFrame) -> None:
        if not summary["pairs"].sum():
            note("no_pairs", "There is no pair of regulators to connect, so there is no subnetwork.", caution=True)
        elif len(pathless := summary.filter(status="no_path")["module"]):
            message = f"No short path joins any pair of {count(len(pathless), 'module')}: {examples(pathless)}."
            note("no_path", message, caution=paths.is_empty())
        if paths["significant"].any():
            message = f"Significant here is no test: it means on a path of confidence {self.threshold:g} or more."
            note("significant_paths", f"{message} Compare with chance by fdr, and by each module's p.", caution=True)
        elif len(paths):
            message = f"No path reaches confidence {self.threshold:g}: each has alternatives that are as good."
            note("no_confident_path", message, caution=True)
        if len(late := summary.filter(status="time_limit")):
            message = f"The time limit stopped a solve for {count(len(late), 'module')}: {examples(late['module'])}."
            gap = late.select(pl.max("gap")).item()
            doubt = f"They may be up to {gap:.1%} from the optimum, and their confidences too high. Raise time_limit."
            note("time_limit", f"{message} {doubt}", caution=True)
        if self.null_timeouts:
            message = f"The time limit stopped a solve in {count(self.null_timeouts, 'null run')}, so fdr is rough."
            note("null_time_limit", message, caution=True)
