"""MERLIN by its definition: every candidate is refitted, and SciPy clusters."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import log_expit


def merlin(values, candidates, modules, support, sparsity=-5, modularity=4, cut=0.6):
    """{(regulator, target): coefficient} and the modules. `support` is regulators x genes, and seeds no shares."""
    genes, n = values.shape
    x = values - values.mean(axis=1, keepdims=True)
    covariance = (x @ x.T + 0.001 * np.eye(genes)) / (n - 1)
    parents, weights, latest = [[] for _ in x], np.zeros((genes, genes)), np.zeros(genes)
    stored = -n / 2 * np.log(np.diag(covariance)) - (x**2).sum(axis=1) / (2 * np.diag(covariance))

    def fit(target, chosen):
        beta = np.linalg.solve(covariance[np.ix_(chosen, chosen)], covariance[chosen, target])
        variance = max(covariance[target, target] - covariance[target, chosen] @ beta, 1e-5)
        edges = weights[chosen] != 0
        shares = edges[:, modules == modules[target]].sum(axis=1) / np.maximum(edges.sum(axis=1), 1)
        odds = sparsity + support[chosen, target]
        prior = (log_expit(odds + modularity * shares) - log_expit(-odds)).sum()
        return -n / 2 * np.log(variance) - (n - 1) / 2 + prior, chosen, beta

    for sweep in range(50):
        before = stored.sum()
        for target in np.flatnonzero(sweep - latest < 5):
            offers = [fit(target, [*parents[target], u]) for u in candidates if u not in (target, *parents[target])]
            score, chosen, beta = max(offers, key=lambda offer: offer[0], default=(-np.inf, None, None))
            if score > stored[target]:
                stored[target], parents[target], weights[chosen, target], latest[target] = score, chosen, beta, sweep
        if stored.sum() - before <= 0.001:
            break
        modules = cluster(x, weights, cut)
    found = {frozenset(np.flatnonzero(modules == modules[gene])) for gene in range(genes) if parents[gene]}
    return {(j, t): weights[j, t] for j, t in np.argwhere(weights)}, found


def cluster(x, weights, cut):
    regulated = np.flatnonzero(weights.any(axis=0))
    distances = np.zeros((len(regulated), len(regulated)))
    for i, a in enumerate(regulated):
        for j, b in enumerate(regulated[:i]):
            c = abs(np.corrcoef(x[a], x[b])[0, 1]) * (-1 if (x[a] * x[b] < 0).sum() > x.shape[1] / 2 else 1)
            sizes = np.abs(weights[:, [a, b]])
            shared = sizes[weights[:, a] * weights[:, b] > 0].sum() / 2
            distances[i, j] = ((1 - c) / 2 + 1 - shared / (sizes.sum() - shared)) / 2
    modules = -1 - np.arange(len(x))
    modules[regulated] = fcluster(linkage(squareform(distances + distances.T), "average"), cut, "distance")
    return modules
