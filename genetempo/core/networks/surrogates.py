"""Series that are like a gene's in every way but their timing, and so are independent of every other gene.

A series is written as a sum of waves, whose signs are then drawn at random. The waves are the principal axes of a
random walk, and so of white noise too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.groups import group_means, group_numbers
from genetempo.core.preparation.waves import walk_modes

_PRIOR_GENES = 30  # with fewer genes than this, the steps of the walk count as mostly equal
_CANDIDATES = 4
_LIKELY_ORDERS = 0.6  # a smooth series takes about this power of the number of possible orders
_BURST_DEVIATIONS = 3.0  # a burst lies this many median absolute deviations out
_BURST_SHARE = 0.2  # and holds at most this share of a series
_BURST_POINTS = 4  # a gene whose variance lies in fewer samples than this is one burst
_SHARPENING = 1.08  # offsets the roughness that a series gains by taking on other values; set on unrelated series


def time_basis(units: np.ndarray, points: pl.DataFrame) -> np.ndarray:
    """Samples x waves, orthonormal: the course that all series share, then each condition's own, then each series'.

    So the replicates of a surrogate share a course as closely as the gene's do. Samples without a time are taken as
    one more series, in their order.
    """
    untimed = points["time"].is_null().to_numpy()
    times = np.where(untimed, np.arange(len(points)), points["time"].to_numpy())
    places = np.unique(np.c_[untimed, times], axis=0, return_inverse=True)[1]
    # The walk's steps are as large as the genes' are, which follows uneven times.
    steps = np.sum(np.diff(group_means(units, places)) ** 2, axis=0) + 1e-9
    clock = np.r_[0, np.cumsum(steps + _PRIOR_GENES / len(units) * steps.sum() / max(len(steps), 1))][places]
    basis = np.empty((len(points), 0))
    for groups in (np.zeros(len(points), int), group_numbers(points, "group"), group_numbers(points, "series")):
        groups = np.where(untimed, -1, groups)
        waves = [_waves(clock, groups == group) for group in np.unique(groups)]
        if not basis.size:
            basis = np.linalg.qr(np.hstack(waves))[0]
        for k in range(max(own.shape[1] for own in waves)):
            if basis.shape[1] == len(points):
                return basis
            block = np.hstack([own[:, k : k + 1] for own in waves])
            axes, lengths, _ = np.linalg.svd(block - basis @ (basis.T @ block), full_matrices=False)
            basis = np.hstack([basis, axes[:, lengths > 0.5]])
    # Series with different times can leave a few directions over.
    return np.hstack([basis, np.linalg.qr(basis, "complete")[0][:, basis.shape[1] :]])


def _waves(clock: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Samples x waves, smoothest first, of a walk through the members' times. Other samples have 0."""
    distinct, places = np.unique(clock[members], return_inverse=True)
    waves = np.zeros((len(clock), len(distinct)))
    waves[members] = walk_modes(np.diff(distinct))[places]
    return waves


@dataclass(frozen=True)
class Surrogates:
    basis: np.ndarray
    amplitudes: np.ndarray
    """Genes x waves."""
    sorted_values: np.ndarray
    freedom: np.ndarray
    """Roughly how many independent values each gene has: few if it is smooth, or if a few samples stand out."""
    bursts: np.ndarray
    """Genes x samples: how far each value lies beyond its gene's usual range."""

    @classmethod
    def of(cls, values: np.ndarray, points: pl.DataFrame) -> Self:
        units = unit_rows(values)
        basis = time_basis(units, points)
        # Skew and outliers hide smoothness, and so do ranks where there is neither: take whichever shows more.
        plain, ranked = np.abs(units @ basis), np.abs(unit_rows(values, "spearman") @ basis)
        amplitudes = np.where((_concentration(plain) >= _concentration(ranked))[:, None], plain, ranked)
        freedom = 1 / np.maximum(_concentration(amplitudes), _concentration(units))
        # Among several series, moving a burst would part it from its replicates.
        bursts = _bursts(values) if points["series"].n_unique() == 1 else np.zeros(values.shape)
        return cls(basis, amplitudes**_SHARPENING, np.sort(values, axis=1), freedom, bursts)

    def coincidence(self, by_rank: bool) -> np.ndarray:
        """A generous bound on the chance that another series has a gene's very order: high if it is short or tied.

        Unless only ranks count, a gene that is little more than one burst is matched by any like it at the same time.
        """
        values = self.sorted_values
        places = np.arange(values.shape[1])
        run_starts = np.maximum.accumulate(places * (np.diff(values, prepend=np.nan) != 0), axis=1)
        log_orders = np.log((places + 1) / (places + 1 - run_starts)).sum(axis=1)
        is_burst = self.bursts.any(axis=1) & (_concentration(unit_rows(values)) > 1 / _BURST_POINTS) & (not by_rank)
        return np.maximum(np.exp(-_LIKELY_ORDERS * log_orders), is_burst / values.shape[1])

    def draw(self, genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A surrogate for each of `genes`: the gene's own values, ties and all, in the order of a random series.

        Of a few random series and their mirror images, that whose values are spread most like the gene's is taken.
        """
        values = self.sorted_values[genes]
        signs = rng.random((_CANDIDATES, *values.shape)) - 0.5
        candidates = np.copysign(self.amplitudes[genes], signs) @ self.basis.T
        spreads = np.sort(candidates, axis=2)
        best = np.vstack([np.einsum("cgt,gt->cg", spreads, own) for own in (values, -values[:, ::-1])]).argmax(axis=0)
        mirrored, chosen = np.divmod(best, _CANDIDATES)
        shapes = candidates[chosen, np.arange(len(genes))] * (1 - 2 * mirrored[:, None])
        _graft(self.bursts[genes], shapes)
        order = np.argsort(shapes, axis=1)
        series = np.empty(values.shape)
        np.put_along_axis(series, order, values, axis=1)
        return series


def _bursts(values: np.ndarray) -> np.ndarray:
    deviations = values - np.median(values, axis=1, keepdims=True)
    typical, high = np.quantile(np.abs(deviations), [0.5, 1 - _BURST_SHARE], axis=1, keepdims=True)
    usual = np.maximum(_BURST_DEVIATIONS * typical, high)
    return deviations - deviations.clip(-usual, usual)


def _graft(bursts: np.ndarray, shapes: np.ndarray) -> None:
    """Move each gene's bursts, as they are, so that the largest lies on its shape's peak, and outranks all of it.

    Waves would scatter a sudden rise and its decay, and two such series are more alike than their waves say.
    """
    genes, places = np.nonzero(bursts)
    largest = np.abs(bursts).argmax(axis=1)
    peaks = np.argmax(shapes * bursts[np.arange(len(bursts)), largest, None], axis=1)
    sizes, moved = bursts[genes, places], places + (peaks - largest)[genes]
    inside = (moved >= 0) & (moved < shapes.shape[1])
    shapes[genes[inside], moved[inside]] = (sizes + np.copysign(np.abs(shapes).max(), sizes))[inside]


def _concentration(unit: np.ndarray) -> np.ndarray:
    squares = unit * unit
    return np.einsum("gt,gt->g", squares, squares)
