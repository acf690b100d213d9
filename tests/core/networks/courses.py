"""Seeded time courses with known relations between their genes, or none."""

import numpy as np
from scipy.signal import lfilter

from tests.builders import course


def autoregressive(rng, genes, points, rho):
    """Stationary, with variance 1."""
    noise = rng.normal(size=(genes, points))
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], noise)


def _smooth(rng, genes, times, length):
    covariance = np.exp(-(((times[:, None] - times) / length) ** 2) / 2) + 0.01 * np.eye(len(times))
    return rng.normal(size=(genes, len(times))) @ np.linalg.cholesky(covariance).T


def _replicated(rng, genes, points, replicates=4):
    times = points // replicates
    values = np.tile(autoregressive(rng, genes, times, 0.8), replicates) + rng.normal(
        0, 0.3, (genes, times * replicates)
    )
    return course(values, np.tile(range(times), replicates), replicate=np.repeat(range(replicates), times))


def _uneven(rng, genes, points):
    times = np.geomspace(1, 48, points)
    return course(rng.normal(0, np.sqrt(np.diff(times, prepend=0)), (genes, points)).cumsum(axis=1), times)


def _few_odd(rng, genes, points):
    values = rng.normal(size=(genes, points))
    values[:6] = values[:6].cumsum(axis=1)
    values[6:12] = np.eye(points)[rng.integers(points, size=6)]
    return course(values)


def _bursting(rng, genes, points):
    """Heavy-tailed shocks, which decay."""
    return course(lfilter([1], [1, -0.7], rng.standard_t(2.5, (genes, points))))


def _periodic(rng, genes, points):
    phases = np.linspace(0, 4 * np.pi, points) + rng.uniform(0, 2 * np.pi, (genes, 1))
    return course(np.sin(phases) + rng.normal(0, 0.4, phases.shape))


UNRELATED = {
    "white": lambda rng, *shape: course(rng.normal(size=shape)),
    "AR 0.5": lambda rng, *shape: course(autoregressive(rng, *shape, 0.5)),
    "AR 0.8": lambda rng, *shape: course(autoregressive(rng, *shape, 0.8)),
    "AR 0.95": lambda rng, *shape: course(autoregressive(rng, *shape, 0.95)),
    "walk": lambda rng, *shape: course(rng.normal(size=shape).cumsum(axis=1)),
    "uneven walk": _uneven,
    "smooth": lambda rng, genes, points: course(_smooth(rng, genes, np.arange(points), points / 10)),
    "periodic": _periodic,
    "replicates": _replicated,
    "tied": lambda rng, *shape: course(np.maximum(autoregressive(rng, *shape, 0.8), -0.3).round(1)),
    "skewed": lambda rng, *shape: course(np.exp(autoregressive(rng, *shape, 0.8))),
    "a few odd genes": _few_odd,
    "bursts": _bursting,
}
"""From a generator and the numbers of genes and points, to a course whose genes are independent."""


def planted_pairs(rng, genes=200, points=100, pairs=20, rho=0.8, noise=0.2):
    """Gene 2i + 1 follows gene 2i: for even i with a delay of 2 to 6 points, and for odd i along a curve."""
    long = autoregressive(rng, genes, points + 6, rho)
    values, curves = long[:, 6:].copy(), (np.square, np.abs, lambda x: np.cos(2 * x))
    for pair in range(pairs):
        start = 4 - pair // 2 % 5
        follower = curves[pair // 2 % 3](values[2 * pair]) if pair % 2 else long[2 * pair, start : start + points]
        values[2 * pair + 1] = follower + rng.normal(0, noise * follower.std(), points)
    return course(values)


def planted_modules(seed, genes=600, samples=30, modules=6, loose=0.25, noise=(0.3, 1.0)):
    """Modules of uneven sizes with a few mirrored members, and `loose` genes in none: the course, and its labels."""
    rng = np.random.default_rng(seed)
    shares = rng.uniform(1, 3, modules)
    labels = rng.choice(modules + 1, genes, p=[loose, *(1 - loose) * shares / shares.sum()]) - 1
    centres = np.vstack([autoregressive(rng, modules, samples, 0.5), np.zeros(samples)])
    values = centres[labels] * rng.choice([1, -1], (genes, 1), p=[0.85, 0.15])
    return course(values + rng.normal(size=values.shape) * rng.uniform(*noise, (genes, 1))), labels


def found_pairs(network, pairs=20):
    """How many of `planted_pairs`' lagged pairs are significant, how many of its curved ones, and how many others."""
    first, second = network.ends[:, network.edges["significant"].to_numpy()]
    planted = first[(first % 2 == 0) & (second == first + 1) & (first < 2 * pairs)]
    return np.sum(planted % 4 == 0), np.sum(planted % 4 == 2), len(first) - len(planted)


def labels_of(result, genes):
    """From the result of `network_modules`: each gene's module, or an empty name."""
    module = dict(result.membership.frame.select("gene", "module").rows())
    return [module[gene] or "" for gene in genes]
