"""Time courses from differential equations with known regulators, on a log scale and at uneven times."""

import numpy as np

from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.series import sample_profiles
from genetempo.core.regulation.transitions import step_starts
from tests.core.regulation.planted import in_series, network_from_matrix

UNEVEN = (0, 0.5, 1, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24)
_TICK = 0.05


def _wiring(rng, genes, regulators, hubs):
    """Regulators x genes. Regulators drive each other too, mostly from earlier to later ones."""
    appeal = rng.pareto(1.5, regulators) + 0.2 if hubs else np.ones(regulators)
    effects = np.zeros((regulators, genes))
    for target in range(genes):
        allowed = appeal * np.where(np.arange(regulators) < target, 1, 0.05) * (np.arange(regulators) != target)
        count = rng.integers(0, 2) if target < regulators else rng.integers(1, 4)
        parents = rng.choice(regulators, count, replace=False, p=allowed / allowed.sum())
        effects[parents, target] = rng.choice([-1, 1], count) * rng.uniform(0.5, 1.2, count)
    return effects


def _sample(rng, state, change, times, jitter):
    seen, now = [], -3.0  # a while to settle
    for time in times:
        while now < time - 1e-9:
            state = state + _TICK * change(state, now) + jitter * _TICK**0.5 * rng.normal(size=state.shape)
            now += _TICK
        seen.append(state)
    return np.stack(seen, axis=2)


def linear(seed, genes=100, regulators=20, series=4, times=UNEVEN, noise=0.2, hubs=True, speed=0.5):
    """Log levels relax towards a weighted sum of their regulators', which chance keeps moving."""
    rng = np.random.default_rng(seed)
    effects, decay = _wiring(rng, genes, regulators, hubs), speed * rng.lognormal(0, 0.6, (genes, 1))
    jitter = np.sqrt(2 * decay) * np.where(np.arange(genes) < regulators, 0.8, 0.2)[:, None]
    start = rng.normal(size=(genes, series))
    logs = _sample(rng, start, lambda x, _: decay * (effects.T @ x[:regulators] - x), times, jitter)
    return in_series(logs + rng.normal(0, noise, logs.shape) + rng.normal(8, 2, (genes, 1, 1)), times), effects


def saturating(seed, genes=100, regulators=20, conditions=4, replicates=1, times=UNEVEN, noise=0.2, hubs=True):
    """Transcripts are made at a product of Hill functions and decay. Each condition pulses half of the regulators."""
    rng = np.random.default_rng(seed)
    effects, decay = _wiring(rng, genes, regulators, hubs), 0.5 * rng.lognormal(0, 0.6, (genes, 1))
    halfway, shape = rng.normal(0, 0.5, (*effects.shape, 1)), (regulators, conditions)
    pulses = rng.normal(0, 1.5, shape) * (rng.random(shape) < 0.5), rng.uniform(0, 8, shape), rng.uniform(2, 14, shape)
    size, onset, length = (values.repeat(replicates, axis=1) for values in pulses)

    def change(logs, now):
        made = 1.5 * np.einsum("rg,rgs->gs", effects, np.tanh(logs[:regulators, None] - halfway))
        made[:regulators] += size * ((onset < now) & (now < onset + length))
        return decay * np.expm1(np.minimum(made - logs, 2.5))

    logs = _sample(rng, np.zeros((genes, conditions * replicates)), change, times, 0.1) / np.log(2)
    labels = np.arange(conditions).repeat(replicates)
    return in_series(logs + rng.normal(0, noise, logs.shape) + rng.normal(8, 2, (genes, 1, 1)), times, labels), effects


def sequenced(seed, genes=500, regulators=40, conditions=3, replicates=2, times=(0, 1, 2, 3, 5, 8, 12, 18, 24)):
    """Regulators follow smooth signals and act through their proteins, which lag. Levels are seen as read counts."""
    rng = np.random.default_rng(seed)
    effects, decay = _wiring(rng, genes, regulators, hubs=True), 0.6 * rng.lognormal(0, 0.7, (genes, 1))
    periods, phases = rng.uniform(8, 40, (2, regulators, conditions)), rng.uniform(0, 7, (2, regulators, conditions))

    def change(state, now):
        logs, proteins = state[:genes], state[genes:]
        made = 2 * np.tanh(effects.T @ proteins / 2)
        made[:regulators] += 0.7 * np.sin(2 * np.pi * now / periods + phases).sum(axis=0)
        return np.vstack([decay * np.expm1(np.minimum(made - logs, 2.5)), 0.7 * (logs[:regulators] - proteins)])

    logs = _sample(rng, np.zeros((genes + regulators, conditions)), change, times, 0.03)[:genes]
    means = np.exp(logs.repeat(replicates, axis=1) + rng.normal(5.5, 1, (genes, 1, 1)))
    counts = rng.poisson(means * rng.gamma(30, 1 / 30, means.shape)).astype(float)
    return in_series(counts, times, np.arange(conditions).repeat(replicates), "counts"), effects


def lagged_correlation(expression, regulators):
    """The baseline: how each of the first genes correlates with every other one sample later."""
    course = sample_profiles(expression)
    starts = step_starts(course.points)
    correlations = unit_rows(course.values[:regulators, starts]) @ unit_rows(course.values[:, starts + 1]).T
    np.fill_diagonal(correlations, 0)
    return network_from_matrix(correlations, course.genes)
