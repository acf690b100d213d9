"""A physical network as lists of neighbours, and the short paths through it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import polars as pl

from genetempo.core.errors import count, examples
from genetempo.core.ids import match_ids
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets, Network

Path = tuple[int, ...]
Pair = tuple[int, int]


class _Neighbours:
    """From steps written as node x `size` + neighbour, sorted."""

    def __init__(self, arcs: np.ndarray, size: int) -> None:
        self._starts, self._others = arcs.searchsorted(np.arange(size + 1) * size).tolist(), arcs % size

    def of(self, node: int) -> np.ndarray:
        return self._others[self._starts[node] : self._starts[node + 1]]


class Interactome:
    """Nodes are known by their positions in `names`. Where two have both kinds of edge, only the directed counts."""

    def __init__(self, network: Network, excluded: GeneSets | None) -> None:
        # Sorted, so that the random draws do not depend on the order of the file's rows.
        self.names, self._size, self._network = network.nodes["node"].sort(), len(network.nodes), network
        self._excluded = self.find(excluded.genes[excluded.members]) if excluded else np.empty(0, int)
        if len(gone := self.names[np.unique(self._excluded[self._excluded >= 0])]):
            note("nodes_excluded", f"{count(len(gone), 'node')} of the interactions excluded: {examples(gone, 3)}.")

    def find(self, ids: pl.Series) -> np.ndarray:
        return match_ids(ids, self.names)

    @cached_property
    def _arcs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every step that a path may take, as source x nodes + target, sorted; and those along directed edges."""
        positions = np.argsort(self._network.nodes["node"].arg_sort().to_numpy())
        size, (a, b) = self._size, positions[self._network.ends]
        kept = (a != b) & ~np.isin(a, self._excluded) & ~np.isin(b, self._excluded)
        forward, backward, directed = (
            (a * size + b)[kept],
            (b * size + a)[kept],
            self._network.edges["directed"].to_numpy()[kept],
        )
        either = ~np.isin(forward, np.concatenate([forward[directed], backward[directed]]))
        arcs = pl.Series(np.concatenate([forward[directed | either], backward[either]])).unique().sort()
        return arcs.to_numpy(), np.unique(forward[directed])

    @cached_property
    def _directed(self) -> frozenset[int]:
        return frozenset(self._arcs[1].tolist())

    def is_directed(self, a: int, b: int) -> bool:
        return a * self._size + b in self._directed

    @cached_property
    def _after(self) -> _Neighbours:
        return _Neighbours(self._arcs[0], self._size)

    @cached_property
    def _before(self) -> _Neighbours:
        a, b = np.divmod(self._arcs[0], self._size)
        return _Neighbours(np.sort(b * self._size + a), self._size)

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many partners each node has, in either direction."""
        arcs, directed = self._arcs
        a, b = np.divmod(directed, self._size)
        one_way = ~np.isin(b * self._size + a, directed)
        return np.bincount(np.r_[arcs // self._size, b[one_way]], minlength=self._size)

    def candidate_paths(self, pairs: Iterable[Pair], max_length: int) -> Iterator[Path]:
        """The simple paths from each source that end at the first of its own sinks that they meet."""
        sinks_of: dict[int, set[int]] = {}
        for source, sink in pairs:
            if source != sink and min(source, sink) >= 0:
                sinks_of.setdefault(source, set()).add(sink)
        for source, sinks in sorted(sinks_of.items()):
            yield from self._extend((source,), self._distances(sinks, max_length - 1), max_length)

    def _distances(self, sinks: set[int], farthest: int) -> np.ndarray:
        """How many steps each node is from a sink, or one more than `farthest`."""
        rings = [np.array(list(sinks))]
        while len(rings) <= farthest and len(rings[-1]):
            rings.append(np.concatenate([self._before.of(node) for node in set(rings[-1].tolist())]))
        distances = np.full(self._size, farthest + 1, np.int8)
        for distance in reversed(range(len(rings))):
            distances[rings[distance]] = distance
        return distances

    def _extend(self, path: Path, distances: np.ndarray, steps: int) -> Iterator[Path]:
        following = self._after.of(path[-1])
        for node in following[distances.take(following) < steps].tolist():
            if not distances[node]:
                yield (*path, node)
            elif node not in path:
                yield from self._extend((*path, node), distances, steps - 1)
