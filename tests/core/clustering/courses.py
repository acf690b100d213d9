"""Noise of many kinds, and modules to plant in it."""

import numpy as np

import genetempo
from tests.builders import course

UNEVEN = [0, 0.5, 1, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48, 72, 96]


def _autocorrelated(rng, shape, memory):
    """`memory` is the correlation over each step: one number, one for each gene, or one for each step."""
    values, memory = rng.normal(size=shape), np.broadcast_to(memory, shape)
    for t in range(1, shape[1]):
        values[:, t] = memory[:, t] * values[:, t - 1] + np.sqrt(1 - memory[:, t] ** 2) * values[:, t]
    return values


NOISES = {
    "white": lambda rng, shape, times: rng.normal(size=shape),
    "heavy tails": lambda rng, shape, times: rng.standard_t(3, shape),
    "low counts": lambda rng, shape, times: np.log2(1 + rng.poisson(rng.lognormal(1, 1, (shape[0], 1)), shape)),
    "unequal samples": lambda rng, shape, times: rng.normal(size=shape) * rng.lognormal(0, 0.4, shape[1]),
    "AR(0.5)": lambda rng, shape, times: _autocorrelated(rng, shape, 0.5),
    "AR(0.9)": lambda rng, shape, times: _autocorrelated(rng, shape, 0.9),
    "AR in real time": lambda rng, shape, times: _autocorrelated(
        rng, shape, np.exp(-5 * np.diff(times, prepend=0) / times[-1])
    ),
    "AR of each gene's own": lambda rng, shape, times: _autocorrelated(rng, shape, rng.uniform(0, 0.95, (shape[0], 1))),
    "random walks": lambda rng, shape, times: rng.normal(size=shape).cumsum(axis=1),
    "summed walks": lambda rng, shape, times: rng.normal(size=shape).cumsum(axis=1).cumsum(axis=1),
    "dropouts": lambda rng, shape, times: rng.normal(size=shape) - 6 * (rng.random(shape) < 0.05),
    "skewed AR(0.8)": lambda rng, shape, times: np.exp(_autocorrelated(rng, shape, 0.8)),
    "AR(0.8) with a floor": lambda rng, shape, times: np.maximum(_autocorrelated(rng, shape, 0.8), -0.3).round(1),
    "half white, half walks": lambda rng, shape, times: np.where(
        rng.random((shape[0], 1)) < 0.5, rng.normal(size=shape), rng.normal(size=shape).cumsum(axis=1)
    ),
}


def noisy_course(seed, n_genes, n_times, noise="white", uneven=False, replicates=1, conditions=1, planted=0, sd=0.4):
    """The first `planted` x 30 genes follow a response each, of SD 1, with noise of SD `sd`."""
    rng = np.random.default_rng(seed)
    times = np.array(UNEVEN[:n_times] if uneven else range(n_times), float)
    series = replicates * conditions
    values = np.hstack([NOISES[noise](rng, (n_genes, n_times), times) for _ in range(series)])
    step = np.linspace(0, 1, n_times)
    shapes = [np.sin(2 * np.pi * step), step, -step, np.exp(-(((step - 0.5) / 0.25) ** 2)), np.cos(4 * np.pi * step)]
    for module, shape in enumerate(shapes[:planted]):
        rows = slice(30 * module, 30 * module + 30)
        values[rows] = np.tile((shape - shape.mean()) / shape.std(), series) + sd * values[rows]
    condition = np.repeat([f"c{number}" for number in range(conditions)], replicates * n_times)
    return course(values + rng.normal(8, 2, (n_genes, 1)), np.tile(times, series), "log", condition=condition)


def opposite_trends(seed, n_genes, n_times, sd=0.3):
    """30 genes rise and 30 fall, by an SD of 1. All have white noise of SD `sd`."""
    values, line = np.random.default_rng(seed).normal(0, sd, (n_genes, n_times)), np.arange(n_times)
    values[:60] += np.repeat([[1], [-1]], 30, axis=0) * (line - line.mean()) / line.std()
    return course(values, scale="log")


def selected(expression, n_genes, **params):
    """The best `n_genes`, or the course as it is for None."""
    return genetempo.select_genes(expression, n_genes=n_genes, **params).expression if n_genes else expression


def flagged_plants(result, planted):
    """For each planted module, whether the module that holds most of it is significant."""
    members = result.modules.to_frame().join(result.module_summary.frame, on="module")
    plants = [members.filter(members["gene"].str.slice(1).cast(int) // 30 == module) for module in range(planted)]
    return [len(own) > 0 and own.filter(module=own["module"].mode().min())["significant"][0] for own in plants]


def labels_of(modules):
    """Each gene's module, in the order of the genes' ids."""
    return np.unique(modules.to_frame().sort("gene")["module"].to_numpy(), return_inverse=True)[1]


def walks(seed, n_genes=200, n_times=9):
    return np.random.default_rng(seed).normal(size=(n_genes, n_times)).cumsum(axis=1)
