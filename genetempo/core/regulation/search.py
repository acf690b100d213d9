"""One MERLIN run: sweeps that add edges, and between them a clustering of the genes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from genetempo.core.regulation.linkage import Linkage, expression_similarity, index_edges
from genetempo.core.regulation.parents import Fits, Prior, count_edges, sweep

_PATIENCE = 5  # sweeps without a new edge, after which a target is left alone
_LEAST_GAIN = 1e-3


class Start(NamedTuple):
    modules: np.ndarray
    """A module for every gene, numbered from 0."""
    into_module: np.ndarray
    """Modules x candidates: the edges that prior networks lead one to expect. They count in the first sweep only."""


class Found(NamedTuple):
    candidates: np.ndarray
    targets: np.ndarray
    coefficients: np.ndarray
    explained: np.ndarray
    modules: Callable[[], np.ndarray]
    """Clusters all genes once more, which a null run need not. -1 is for a gene without parents."""


def search(values: np.ndarray, candidates: np.ndarray, start: Start, prior: Prior, cut: float, sweeps: int) -> Found:
    """Learn a network from genes x samples. `candidates` are rows, in the order that settles ties."""
    genes, samples = values.shape
    # The search is chaotic, down to the sign of a rounded zero. So sum from left to right, as the authors do.
    centred = values - values.cumsum(axis=1)[:, -1:] / samples
    fits, linkage = Fits.empty(centred, candidates, sweeps), Linkage(expression_similarity(centred))
    above = 3 - 4 * cut  # the distance is (3 - similarity) / 4
    modules, into_module = start.modules, start.into_module.astype(np.uint16)
    degrees = into_module.sum(axis=0, dtype=np.int64)
    targets, latest = np.arange(genes), np.zeros(genes, int)
    regulation = index_edges(fits.counts, fits.parents, fits.weights, len(candidates))
    for number in range(sweeps):
        if sweep(fits, prior, samples, targets, modules, into_module, degrees) <= _LEAST_GAIN:
            break
        latest[fits.counts > regulation.counts] = number
        regulation = index_edges(fits.counts, fits.parents, fits.weights, len(candidates))
        targets = np.flatnonzero(number + 1 - latest < _PATIENCE)
        if number + 1 < sweeps:
            modules = linkage.cluster(regulation, regulation.counts > 0, targets, above)
            into_module = np.zeros((modules.max() + 1, len(candidates)), np.uint16)
            degrees[:] = 0
            count_edges(fits, modules, into_module, degrees)
    regulated = regulation.counts > 0
    edges = np.nonzero(np.arange(sweeps) < fits.counts[:, None])
    cluster = partial(linkage.cluster, regulation, regulated, np.flatnonzero(regulated), above)
    return Found(fits.parents[edges], edges[0], fits.weights[edges], fits.explained[edges], cluster)
