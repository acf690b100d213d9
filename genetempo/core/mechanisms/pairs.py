"""What each module's subnetwork should connect, and random regulators to stand in for the real ones."""

from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, count, examples
from genetempo.core.ids import match_ids
from genetempo.core.journal import note
from genetempo.core.kinds import Network, Table
from genetempo.core.mechanisms.frames import named_rows

PROTEIN, TF, SIGNALING = "protein", "tf", "signaling"
TYPES_TABLE = f"a table of gene and type ({TF} or {SIGNALING})"
_SPELLINGS = {TF: r"^(tfs?|transcription)\b", SIGNALING: r"^(signal|kinase|phosphatase|receptor)"}
_FEWEST_CANDIDATES = 10


class Tasks(NamedTuple):
    pairs: pl.DataFrame
    """`module`, `source`, `sink`, `source_evidence`."""
    regulators: pl.DataFrame
    """Every regulator of each module, paired or not: `module`, `regulator`, `type` (null if unknown)."""
    types: pl.DataFrame
    """The candidate regulators: `gene`, `type`."""


def find_tasks(
    pairs: Table | None,
    module_regulators: Table | None,
    network: Network | None,
    regulator_types: Table | None,
    protein_regulators: Table | None,
    min_shared: int,
) -> Tasks:
    types = _types(regulator_types)
    found = pl.concat(
        [
            named_rows(module_regulators, "module_regulators", "module", "regulator", evidence="mrna"),
            named_rows(protein_regulators, "protein_regulators", "module", "regulator", evidence=PROTEIN),
        ]
    )
    if pairs is None:
        joined = _pair_up(_typed(found, types), network, min_shared)
    else:
        joined = named_rows(pairs, "pairs", "source", "sink", module="all", source_evidence="mrna")
        if loops := len(joined.filter(source=pl.col("sink"))):
            note("self_pairs_left_out", f"{count(loops, 'pair')} left out for joining a node to itself.")
    joined = joined.filter(pl.col("source") != pl.col("sink")).select("module", "source", "sink", "source_evidence")
    joined = joined.unique(["module", "source", "sink"], keep="first", maintain_order=True)
    ends = [
        joined.select("module", regulator="source", evidence="source_evidence"),
        joined.select("module", regulator="sink", evidence=pl.lit("mrna")),
    ]
    regulators = pl.concat([*ends, found]).unique(["module", "regulator"], keep="first", maintain_order=True)
    return Tasks(joined, _typed(regulators, types).drop("evidence"), types)


def _types(table: Table | None) -> pl.DataFrame:
    given = named_rows(table, "regulator_types", "gene", "type")
    spelling = pl.col("type").str.to_lowercase().str.replace_all("_", " ")
    known = pl.coalesce(pl.when(spelling.str.contains(form)).then(pl.lit(name)) for name, form in _SPELLINGS.items())
    if len(odd := given.filter(known.is_null())["type"].unique(maintain_order=True)):
        message = f"A regulator's type is {TF} or {SIGNALING}, but regulator_types has {examples(odd)}."
        if given.select(known.is_null().all()).item():
            raise InputError("invalid_data", message, pointer="/inputs/regulator_types")
        note("unknown_types", f"{message} Those rows were left out.")
    return given.with_columns(type=known).drop_nulls().unique(maintain_order=True)


def _typed(regulators: pl.DataFrame, types: pl.DataFrame) -> pl.DataFrame:
    first = pl.Series(match_ids(regulators["regulator"], types["gene"])).replace(-1, None)
    listed = regulators.with_columns(type=types["type"].gather(first))
    return listed.with_columns(type=pl.when(evidence=PROTEIN).then("evidence").otherwise("type"))


def _pair_up(regulators: pl.DataFrame, network: Network | None, min_shared: int) -> pl.DataFrame:
    """Signalling regulators go to the TFs with which they share targets, and proteins to every mRNA regulator."""
    sinks = regulators.filter(pl.col("evidence") != PROTEIN).select("module", sink="regulator", sink_type="type")
    if len(untyped := sinks.filter(pl.col("sink_type").is_null())["sink"].unique(maintain_order=True)):
        message = f"{count(len(untyped), 'regulator')} of unknown type can be joined to proteins only"
        message += f": {examples(untyped)}. To join them to each other, list them in regulator_types"
        all_untyped = len(untyped) == sinks["sink"].n_unique()
        note("untyped_regulators", f"{message}, {TYPES_TABLE}.", caution=all_untyped)
    sources = regulators.select("module", "type", source="regulator", source_evidence="evidence")
    every = sources.join(sinks, on="module", maintain_order="left_right")
    signals = every.filter(type=SIGNALING, sink_type=TF)
    if network is None:
        if len(signals):
            note("no_network", "Without a network, no signalling regulator can be paired with a TF.", caution=True)
        return every.filter(type=PROTEIN)
    edges = network.edges.filter(pl.col("source").is_in(regulators["regulator"].implode()))
    targets = {source: set(group) for source, group in edges.group_by("source").agg("target").iter_rows()}
    shared = [len(targets.get(a, set()) & targets.get(b, set())) for a, b in signals.select("source", "sink").rows()]
    return pl.concat([signals.filter(np.array(shared, int) >= min_shared), every.filter(type=PROTEIN)])


class StandIns:
    """Draws random nodes of a regulator's type and of about its degree."""

    def __init__(self, degrees: np.ndarray, pools: dict[str | None, np.ndarray]) -> None:
        """`pools` has the candidates of each type. For a type with too few, every node is one."""
        self._bins, self._linked = np.frexp(degrees)[1], np.flatnonzero(degrees)
        self._pools = {type: np.intersect1d(pool, self._linked) for type, pool in pools.items()}
        self._known: dict[tuple[str | None, int, int], np.ndarray] = {}

    def draw(self, nodes: np.ndarray, types: list[str | None], rng: np.random.Generator) -> dict[int, int]:
        """A different stand-in for each node. One without partners has none, which is -1."""
        drawn, taken = {-1: -1}, set[int]()
        for at in rng.permutation(len(nodes)):
            node = int(nodes[at])
            if node < 0 or not self._bins[node]:
                drawn[node] = -1
                continue
            pool = self._nearest(types[at], int(self._bins[node]), _FEWEST_CANDIDATES)
            while len(pool) <= len(taken) and taken.issuperset(pool.tolist()):
                pool = self._nearest(types[at], int(self._bins[node]), len(pool) + 1)
            while (pick := int(pool[rng.integers(len(pool))])) in taken:
                pass
            drawn[node] = pick
            taken.add(pick)
        return drawn

    def _nearest(self, type: str | None, bin: int, fewest: int) -> np.ndarray:
        """The candidates in a log2 bin of degree, widened until it has the `fewest`."""
        if (key := (type, bin, fewest)) not in self._known:
            pool = self._pools.get(type, self._linked)
            pool = pool if len(pool) >= fewest else self._linked
            distances = np.abs(self._bins[pool] - bin)
            self._known[key] = pool[distances <= np.sort(distances)[min(fewest, len(pool)) - 1]]
        return self._known[key]
