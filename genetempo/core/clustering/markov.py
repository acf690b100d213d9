"""Markov clustering of the graph that joins correlated genes.

A column of the flow says where one gene's flow goes. Columns are held in panels of 64. Alike genes are put side by
side, so a panel reaches only some of the genes, and holds only their rows. Genes whose columns have become the same
stay so, and share one from then on.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genetempo.core.clustering.grouping import LANES, TIE, average_linkage, zero_blocks
from genetempo.core.clustering.iterative import consecutive
from genetempo.core.compiled import kernel
from genetempo.core.preparation.correlation import Correlation, unit_rows
from genetempo.core.sharded import blocks
from genetempo.core.simd import at_least, fma, get, if_less, load, lowest_bit, splat, store

_NEGLIGIBLE, _STILL, _MOST_ROUNDS = np.float32(1e-7), 1e-6, 200
_FEWEST_ROUNDS = 6  # not the paper's: earlier, labels can stand still because the flow has yet to leave its own gene
_BAND = 4  # rows multiplied at once: their sums fill the registers
_PROBES, _SAME = 8, 1e-3
"""Columns are the same if their products with this many random ones agree to this share of their size."""
_WORTH_SHARING = 0.9  # of the columns: if more would be left, copying them costs more than it saves


class _Panel(NamedTuple):
    rows: np.ndarray
    """The genes that are reached. The last band is filled up with a spare row, which follows the last gene."""
    flows: np.ndarray
    senders: np.ndarray
    """For each band of rows, a bit for each column that reaches it."""

    @classmethod
    def of(cls, dense: np.ndarray) -> "_Panel":
        lanes = _lanes_in_use(dense)
        rows = np.flatnonzero(lanes)
        rows = np.append(rows, np.full(-len(rows) % _BAND, len(dense) - 1))
        return cls(rows, dense.take(rows, axis=0), np.bitwise_or.reduce(lanes[rows].reshape(-1, _BAND), axis=1))

    def attractors(self) -> np.ndarray:
        """Where most of each column's flow goes. Of genes that share it evenly, give or take rounding, the first."""
        return self.rows[(self.flows >= self.flows.max(axis=0) * (1 - 1e-5)).argmax(axis=0)]


def mcl_labels(values: np.ndarray, alpha: float, correlation: Correlation, converge: bool = False) -> np.ndarray:
    """Expand and inflate, both by 2, until a round changes no label or, to `converge`, no flow."""
    units = unit_rows(values, correlation)
    order = np.lexsort([average_linkage(units, cut) for cut in (0.8, 0.55, 0.2)])
    units, height = units[order], len(units) + 1
    firsts, columns = _distinct(units)  # each gene's column
    flow = list(_walk(units, firsts, alpha))
    probes = np.random.default_rng(0).standard_normal((height, _PROBES), np.float32)
    labels, marks = np.full(len(units), -1), np.zeros((len(units), _PROBES))
    for done in range(1, _MOST_ROUNDS + 1):
        flow = list(_expanded_and_inflated(flow, columns))
        earlier, marks = marks, np.vstack([panel.flows.T @ probes[panel.rows] for panel in flow])[columns]
        still = np.abs(marks - earlier).max() < _STILL
        if still or done >= _FEWEST_ROUNDS - 1:
            before, labels = labels, np.concatenate([panel.attractors() for panel in flow])[columns]
            if still or (not converge and (labels == before).all()):
                break
        sizes = np.linalg.norm(marks, axis=1, keepdims=True)
        firsts, shared = _distinct(np.rint(np.hstack([marks / sizes, np.log(sizes)]) / _SAME))
        if len(firsts) < _WORTH_SHARING * columns.max():
            flow, columns = list(_taken(flow, columns[firsts], height)), shared
    return consecutive(labels[np.argsort(order)])


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each sort, in order, and each row's sort."""
    seen: dict[bytes, int] = {}
    return np.unique([seen.setdefault(row.tobytes(), n) for n, row in enumerate(rows + 0.0)], return_inverse=True)


def _walk(units: np.ndarray, genes: np.ndarray, alpha: float) -> Iterator[_Panel]:
    """One step of a random walk from these genes, on a graph in which each has a loop."""
    for block in blocks(len(genes), LANES):
        edges = units @ units[genes[block]].T > alpha + TIE
        edges[genes[block], np.arange(edges.shape[1])] = True
        dense = np.zeros((len(units) + 1, LANES), np.float32)
        np.multiply(edges, (1 / edges.sum(axis=0)).astype(np.float32), out=dense[:-1, : edges.shape[1]])
        yield _Panel.of(dense)


def _taken(flow: list[_Panel], columns: np.ndarray, height: int) -> Iterator[_Panel]:
    for block in blocks(len(columns), LANES):
        dense, (panels, lanes) = np.zeros((height, LANES), np.float32), np.divmod(columns[block], LANES)
        for number in np.unique(panels):
            places = np.flatnonzero(panels == number)
            dense[np.ix_(flow[number].rows, places)] = flow[number].flows[:, lanes[places]]
        yield _Panel.of(dense)


def _expanded_and_inflated(flow: list[_Panel], columns: np.ndarray) -> Iterator[_Panel]:
    """Each panel's next round: its flow arrives at the genes' columns, and goes on from there as they say."""
    arrived, onward = zero_blocks(len(flow), LANES), zero_blocks(1, len(columns) + 1)[0]
    columns = np.append(columns, 0)  # the spare row adds nothing
    for panel in flow:
        arrived.fill(0)
        onward.fill(0)
        receivers = _arrive(panel.rows, panel.flows, columns, arrived)
        for number in np.flatnonzero(receivers):
            _pass_on(arrived[number], receivers[number], *flow[number], onward)
        _inflate(onward)
        yield _Panel.of(onward)


@kernel
def _lanes_in_use(dense: np.ndarray) -> np.ndarray:
    lanes = np.empty(len(dense), np.int64)
    for row in range(len(dense)):
        lanes[row] = at_least(load(dense, row * LANES, LANES), splat(_NEGLIGIBLE, LANES))
    return lanes


@kernel
def _arrive(rows: np.ndarray, flows: np.ndarray, columns: np.ndarray, arrived: np.ndarray) -> np.ndarray:
    """Add up the rows of genes that share a column. Returns, for each panel, a bit for each column that has any."""
    receivers = np.zeros(len(arrived), np.int64)
    for place in range(len(rows)):
        column = columns[rows[place]]
        store(arrived, column * LANES, load(arrived, column * LANES, LANES) + load(flows, place * LANES, LANES))
        receivers[column // LANES] |= 1 << column % LANES
    return receivers


@kernel
def _pass_on(
    arrived: np.ndarray, receivers: int, rows: np.ndarray, flows: np.ndarray, senders: np.ndarray, onward: np.ndarray
) -> None:
    """Add the product of a panel and what `arrived` at its columns, which stays in the fastest cache."""
    for band in range(len(senders)):
        between = senders[band] & receivers
        if not between:
            continue
        first = band * _BAND
        to_a, to_b = rows[first] * LANES, rows[first + 1] * LANES
        to_c, to_d = rows[first + 2] * LANES, rows[first + 3] * LANES
        a, b = load(onward, to_a, LANES), load(onward, to_b, LANES)
        c, d = load(onward, to_c, LANES), load(onward, to_d, LANES)
        while between:
            lane = lowest_bit(between)
            between &= between - 1
            amounts, at = load(arrived, lane * LANES, LANES), first * LANES + lane
            a = fma(amounts, splat(get(flows, at), LANES), a)
            b = fma(amounts, splat(get(flows, at + LANES), LANES), b)
            c = fma(amounts, splat(get(flows, at + 2 * LANES), LANES), c)
            d = fma(amounts, splat(get(flows, at + 3 * LANES), LANES), d)
        store(onward, to_a, a)
        store(onward, to_b, b)
        store(onward, to_c, c)
        store(onward, to_d, d)


@kernel
def _inflate(dense: np.ndarray) -> None:
    """Square the entries, scale the columns to sum to 1, and drop what is negligible."""
    scales, zeros = np.empty(LANES, np.float32), splat(np.float32(0), LANES)
    sums = splat(np.float32(1e-30), LANES)  # the last panel has empty columns
    for row in range(len(dense)):
        entries = load(dense, row * LANES, LANES)
        sums = fma(entries, entries, sums)
    store(scales, 0, sums)
    for lane in range(LANES):
        scales[lane] = 1 / scales[lane]
    for row in range(len(dense)):
        entries = load(dense, row * LANES, LANES)
        entries = entries * entries * load(scales, 0, LANES)
        store(dense, row * LANES, if_less(entries, splat(_NEGLIGIBLE, LANES), zeros, entries))
