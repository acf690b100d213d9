"""Markov clustering of the graph that joins correlated genes.

`flow[p, i, j]` goes to gene i from gene 64 p + j. Alike genes are put side by side, so most of the matrix is zero in
whole stretches. Two bit masks say where it is not, and the product visits nothing else.
"""

import numpy as np

from genetempo.core.clustering.grouping import LANES, TIE, average_linkage, zero_blocks
from genetempo.core.clustering.iterative import consecutive
from genetempo.core.compiled import kernel
from genetempo.core.preparation.correlation import Correlation, unit_rows
from genetempo.core.sharded import blocks
from genetempo.core.simd import at_least, fma, load, lowest_bit, magnitude, splat, store

_NEGLIGIBLE, _STILL, _MOST_ROUNDS = np.float32(1e-7), np.float32(1e-6), 200
_FEWEST_ROUNDS = 6  # not the paper's: earlier, labels can stand still because the flow has yet to leave its own gene
_BAND = 4  # rows multiplied at once: their sums fill the registers


def mcl_labels(values: np.ndarray, alpha: float, correlation: Correlation, converge: bool = False) -> np.ndarray:
    """Expand and inflate, both by 2, until a round changes no label or, to `converge`, no flow."""
    units = unit_rows(values, correlation)
    order = np.lexsort([average_linkage(units, cut) for cut in (0.8, 0.55, 0.2)])
    flow = _walk(units[order], alpha)
    panels, height, _ = flow.shape
    spare, scratch = zero_blocks(panels, height), zero_blocks(1, height)[0]
    labels = np.full(height, -1)
    for done in range(1, _MOST_ROUNDS + 1):
        senders, receivers = _masks(flow)
        moved = 0
        for panel in range(panels):
            _expand(flow, panel, senders, receivers[panel], scratch)
            moved += _inflate(scratch, flow[panel], spare[panel])
        flow, spare = spare, flow
        before, labels = labels, _attractors(flow)
        if not moved or (not converge and done >= _FEWEST_ROUNDS and (labels == before).all()):
            break
    return consecutive(labels[np.argsort(order)])


def _walk(units: np.ndarray, alpha: float) -> np.ndarray:
    """One step of a random walk on the graph, in which every gene has a loop."""
    panels = blocks(len(units), LANES)
    flow = zero_blocks(len(panels), len(panels) * LANES)
    for panel, columns in zip(flow, panels, strict=True):
        edges = units @ units[columns].T > alpha + TIE
        np.fill_diagonal(edges[columns], True)
        panel[: len(units), : edges.shape[1]] = edges / edges.sum(axis=0)
    return flow


@kernel
def _masks(flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bit for each gene that sends to a band of rows, and for each gene that receives from a panel of columns."""
    panels, height, _ = flow.shape
    senders, receivers = np.zeros((height // _BAND, panels), np.int64), np.zeros((panels, panels), np.int64)
    for panel in range(panels):
        for row in range(height):
            bits = at_least(load(flow, (panel * height + row) * LANES, LANES), splat(_NEGLIGIBLE, LANES))
            senders[row // _BAND, panel] |= bits
            receivers[panel, row // LANES] |= int(bits != 0) << row % LANES
    return senders, receivers


@kernel
def _attractors(flow: np.ndarray) -> np.ndarray:
    """Where most of each gene's flow goes. Of attractors that share it evenly, give or take rounding, the first."""
    panels, height, _ = flow.shape
    found, bars = np.zeros(height, np.int64), np.empty(LANES, np.float32)
    for panel in range(panels):
        bars[:] = 0
        for row in range(height):
            entries = load(flow, (panel * height + row) * LANES, LANES)
            bits = ~at_least(load(bars, 0, LANES), entries)
            while bits:
                lane = lowest_bit(bits)
                bits &= bits - 1
                found[panel * LANES + lane], bars[lane] = row, flow[panel, row, lane] * (1 + 1e-5)
    return found


@kernel
def _expand(flow: np.ndarray, panel: int, senders: np.ndarray, receivers: np.ndarray, squared: np.ndarray) -> None:
    """One panel of the matrix's square."""
    height = flow.shape[1]
    for band in range(len(senders)):
        a = b = c = d = splat(np.float32(0), LANES)
        row = band * _BAND
        for word in range(len(receivers)):
            between = senders[band, word] & receivers[word]
            while between:
                lane = lowest_bit(between)
                between &= between - 1
                first = load(flow, (panel * height + word * LANES + lane) * LANES, LANES)
                at = (word * height + row) * LANES + lane
                a = fma(first, splat(flow.flat[at], LANES), a)
                b = fma(first, splat(flow.flat[at + LANES], LANES), b)
                c = fma(first, splat(flow.flat[at + 2 * LANES], LANES), c)
                d = fma(first, splat(flow.flat[at + 3 * LANES], LANES), d)
        store(squared, row * LANES, a)
        store(squared, (row + 1) * LANES, b)
        store(squared, (row + 2) * LANES, c)
        store(squared, (row + 3) * LANES, d)


@kernel
def _inflate(squared: np.ndarray, old: np.ndarray, new: np.ndarray) -> bool:
    """Square a panel's entries and scale its columns to sum to 1. Returns whether any entry has moved."""
    scales, moved = np.empty(LANES, np.float32), 0
    sums = splat(np.float32(1e-30), LANES)  # the last panel has empty columns
    for row in range(len(squared)):
        entries = load(squared, row * LANES, LANES)
        sums = fma(entries, entries, sums)
    store(scales, 0, sums)
    for lane in range(LANES):
        scales[lane] = 1 / scales[lane]
    for row in range(len(squared)):
        for lane in range(squared.shape[1]):
            value = squared[row, lane] * squared[row, lane] * scales[lane]
            new[row, lane] = value if value >= _NEGLIGIBLE else np.float32(0)
        change = load(new, row * LANES, LANES) - load(old, row * LANES, LANES)
        moved |= at_least(magnitude(change), splat(_STILL, LANES))
    return moved != 0
