"""Simulated experiments with a known truth. The benchmark uses them too."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

import genetempo
from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.kinds import Expression

EVEN = tuple(range(0, 24, 2))
UNEVEN = (0, 15, 30, 60, 120, 180)


def course(values, scale="log", **columns):
    """A small matrix with genes g0, g1, ... and samples s0, s1, ..."""
    values = np.asarray(values, float)
    samples = pl.DataFrame({"sample": [f"s{i}" for i in range(values.shape[1])], **columns}, strict=False)
    return Expression(pl.Series([f"g{i}" for i in range(len(values))]), values, samples, scale)


def codes(result):
    return [note.code for note in result.notes]


def responses(rng, n, times, family):
    """Curves of unit standard deviation: pulses, steps and waves, or lines, or cubics."""
    times = np.asarray(times, float)
    x = (times - times[0]) / np.ptp(times)
    at = np.quantile(x, rng.uniform(0.15, 0.85, n))[:, None]
    width = rng.uniform(0.3, 0.6, (n, 1)) * np.minimum(at, 0.4)
    kinds = {
        "pulse": np.exp(-(((x - at) / width) ** 2) / 2),
        "step": np.tanh((x - at) / width),
        "wave": np.sin(2 * np.pi * (x * rng.uniform(0.5, 1.5, (n, 1)) + rng.random((n, 1)))),
        "line": np.tile(x, (n, 1)),
        "cubic": rng.normal(size=(n, 3)) @ np.polynomial.legendre.legvander(2 * x - 1, 3)[:, 1:].T,
    }
    curves = np.choose(rng.integers(3, size=(n, 1)), list(kinds.values())[:3]) if family == "mixed" else kinds[family]
    curves = curves - curves.mean(axis=1, keepdims=True)
    return curves / curves.std(axis=1, keepdims=True) * rng.choice([-1, 1], (n, 1))


@dataclass(frozen=True)
class Experiment:
    """With several conditions, a third of the genes share a course in all, and the planted ones differ in the last."""

    counts: bool = False
    times: tuple = EVEN
    replicates: int = 1
    conditions: int = 1
    genes: int = 5000
    planted: float = 0.0
    family: str = "mixed"
    variance_spread: float = 0.8
    typical_count: float = 150
    depth_trend: float = 0.0
    missing: float = 0.0
    offsets: str | None = None
    """The column whose values have levels of their own."""

    def simulate(self, seed=0):
        """The matrix. Its first `planted` share of genes are the true ones."""
        rng, n = np.random.default_rng(seed), self.genes
        grid = np.array(list(product(range(self.conditions), range(len(self.times)), range(self.replicates))))
        condition, point, replicate = grid.T
        level = np.log2(self.typical_count) + rng.normal(0, 2, (n, 1))
        noise = 0.3 * np.exp(rng.normal(0, self.variance_spread / 2, (n, 1)))
        logs = level + np.zeros(len(grid))
        if self.conditions > 1:
            logs += (responses(rng, n, self.times, "mixed") * (rng.random((n, 1)) < 1 / 3))[:, point]
            logs += rng.normal(0, 0.3, (n, self.conditions))[:, condition]
        true = round(self.planted * n)
        size = rng.uniform(0.6, 2.6, (true, 1)) * np.sqrt(min(self.conditions, 2) / len(self.times) / self.replicates)
        curves = 1.2 * size * responses(rng, true, self.times, self.family)
        logs[:true] += curves[:, point] * (condition == self.conditions - 1)
        if self.offsets:
            logs += rng.normal(0, 0.7, (n, self.conditions, self.replicates))[:, condition, replicate]
        if self.counts:
            depths = np.exp(rng.normal(0, 0.3, len(grid)) + self.depth_trend * (point / point.max() - 0.5))
            shape = 1 / (noise * np.log(2)) ** 2
            values = rng.poisson(rng.gamma(shape, 2**logs * depths / shape)).astype(float)
        else:
            values = logs + noise * rng.normal(size=logs.shape)
        values[rng.random(values.shape) < self.missing] = np.nan
        columns = {
            "time": np.array(self.times, float)[point],
            "condition": [f"c{c}" for c in condition],
            self.offsets or "replicate": [f"r{r}" for r in replicate],
        }
        return course(values, "counts" if self.counts else "log", **columns)

    def score(self, p):
        """The power, and the share of false discoveries, at a false discovery rate of 0.05."""
        tested = np.flatnonzero(~np.isnan(p))
        found, true = tested[benjamini_hochberg(p[tested]) <= 0.05], round(self.planted * self.genes)
        return np.sum(found < true) / true, np.sum(found >= true) / max(len(found), 1)


def p_values(expression):
    """Each gene's p from the test that suits the matrix, in the matrix's order. NaN if it was left out."""
    several = expression.samples["condition"].n_unique() > 1
    table = (
        genetempo.compare_conditions(expression).comparison if several else genetempo.select_genes(expression).ranking
    )
    return expression.genes.to_frame().join(table.frame, on="gene", how="left", maintain_order="left")["p"].to_numpy()


TRIPLICATES = Experiment(times=UNEVEN, replicates=3)
NULL_DESIGNS = {
    "12 times": Experiment(),
    "12 times, equal variances": Experiment(variance_spread=0),
    "12 times, very unequal variances": Experiment(variance_spread=1.5),
    "12 times, 10% missing": Experiment(missing=0.1),
    "12 times, low counts": Experiment(typical_count=8),
    "12 times, 100 genes": Experiment(genes=100),
    "40 times": Experiment(times=tuple(range(40))),
    "6 uneven times": Experiment(times=UNEVEN),
    "4 uneven times": Experiment(times=(0, 1, 4, 24)),
    "2 times x 2": Experiment(times=(0, 1), replicates=2),
    "6 x 3": TRIPLICATES,
    "6 x 3, equal variances": replace(TRIPLICATES, variance_spread=0),
    "6 x 3, low counts, depth rising 7-fold": replace(TRIPLICATES, typical_count=15, depth_trend=2),
    "6 x 3, subject offsets, 10% missing": replace(TRIPLICATES, offsets="subject", missing=0.1),
    "6 x 3, replicate offsets": replace(TRIPLICATES, offsets="replicate"),
}
POWER_DESIGNS = {
    "12 times": Experiment(planted=0.1),
    "12 times, cubics": Experiment(planted=0.1, family="cubic"),
    "12 times, waves": Experiment(planted=0.1, family="wave"),
    "12 times, lines": Experiment(planted=0.1, family="line"),
    "6 uneven times": Experiment(planted=0.1, times=(0, 2, 4, 8, 12, 24)),
    "8 uneven times": Experiment(planted=0.1, times=(0, 1, 2, 4, 8, 12, 24, 48)),
    "12 x 2, cubics": Experiment(planted=0.1, replicates=2, family="cubic"),
    "6 x 3": replace(TRIPLICATES, planted=0.1),
    "6 x 3, cubics": replace(TRIPLICATES, planted=0.1, family="cubic"),
    "6 x 3, subject offsets": replace(TRIPLICATES, planted=0.1, offsets="subject"),
}
