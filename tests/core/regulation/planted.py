"""Simulated networks, and data sets that have none."""

import numpy as np
import polars as pl

import genetempo
from genetempo import Expression, Network
from tests.builders import gene_ids, sets_of
from tests.needs import shared


def in_series(values, times, conditions=None, scale="log"):
    """From genes x series x times. Each series is a replicate of its condition; by default, a condition of its own."""
    genes, series, _ = values.shape
    names = np.arange(series).repeat(len(times)).astype(str)
    sheet = {"time": np.tile(np.array(times, float), series), "condition": names}
    if conditions is not None:
        sheet |= {"condition": np.repeat(conditions, len(times)).astype(str), "replicate": names}
    samples = pl.DataFrame({"sample": [f"s{n}" for n in range(len(names))], **sheet})
    return Expression(gene_ids(genes), values.reshape(genes, -1), samples, scale)


def untimed(values, **sheet):
    samples = pl.DataFrame({"sample": [f"s{n}" for n in range(values.shape[1])], **sheet})
    return Expression(gene_ids(len(values)), values, samples, "log")


def first_genes(count):
    return sets_of({"regulators": gene_ids(count)})


def network_of(edges, directed=True, nodes=()):
    """From (source, target) or (source, target, weight)."""
    rows = [(*edge, 1.0)[:3] for edge in edges]
    frame = pl.DataFrame(rows, {"source": pl.String, "target": pl.String, "weight": pl.Float64}, orient="row")
    names = sorted({*frame["source"], *frame["target"], *nodes})
    return Network(pl.DataFrame({"node": names}, {"node": pl.String}), frame.with_columns(directed=directed))


def network_from_matrix(effects, genes=None):
    """From regulators x targets."""
    ids = list(gene_ids(effects.shape[1]) if genes is None else genes)
    return network_of([(ids[j], ids[t], abs(effects[j, t])) for j, t in np.argwhere(effects)], nodes=ids)


def pairs(network, passing=False):
    return set((network.edges.filter("significant") if passing else network.edges)["source", "target"].rows())


def jaccard(a, b):
    return len(a & b) / len(a | b)


def aupr(network, truth):
    """Over all ordered pairs of genes."""
    return genetempo.network_overlap(network, truth, universe="all").overlap.frame["aupr"].item()


def wandering(rng, genes, series, length, memory=0.8):
    """Independent autoregressive genes, as genes x series x times. A memory of 1 is a random walk."""
    values = rng.normal(size=(genes, series, length))
    for step in range(1, length):
        values[..., step] = memory * values[..., step - 1] + 0.6 * values[..., step]
    return values


def random_effects(rng, genes, regulators):
    """Regulators x genes: each gene but the regulators has one or two of them, of either sign."""
    effects = np.zeros((regulators, genes))
    for target in range(regulators, genes):
        parents = rng.choice(regulators, rng.integers(1, 3), replace=False)
        effects[parents, target] = rng.choice([-1, 1], len(parents)) * rng.uniform(0.7, 1.2, len(parents))
    return effects


def driven(rng, genes, regulators, series, length, lagged=False, memory=0.6, noise=0.4):
    """Genes x series x times that follow wandering regulators, at once or a step later; and the effects."""
    effects, values = random_effects(rng, genes, regulators), rng.normal(0, noise, (genes, series, length + 3))
    values[:regulators] = wandering(rng, regulators, series, length + 3, memory)
    drive = np.tensordot(effects.T, values[:regulators], 1)
    for step in range(1, length + 3):
        values[..., step] += drive[..., step - lagged]
        values[regulators:, :, step] += 0.4 * lagged * values[regulators:, :, step - 1]
    return values[..., 3:], effects


def _replicated(rng, genes):
    """Two conditions that share most of each gene's response, in triplicate."""
    responses = wandering(rng, genes, 1, 7, 1) + 0.5 * wandering(rng, genes, 2, 7, 1)
    values = responses.repeat(3, axis=1) + rng.normal(0, 0.3, (genes, 6, 7))
    return in_series(values, (0, 1, 2, 4, 8, 12, 24), list("aaabbb"))


def in_batches(rng, values):
    """Genes x replicates x times, each gene with a large course of its own, and a smaller one for each of 2 batches."""
    genes, replicates, length = values.shape
    courses = wandering(rng, genes, 1, length, 0.9) * rng.lognormal(1, 0.5, (genes, 1, 1))
    batches = wandering(rng, genes, 2, length, 0.5).repeat(replicates // 2, axis=1)
    return in_series(values + courses + batches, range(length), ["a"] * replicates)


def _uneven(rng, genes):
    times = np.array([0, 0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48])
    walks = (rng.normal(size=(genes, 2, 14)) * np.sqrt(np.diff(times, prepend=-1))).cumsum(axis=2)
    return in_series(walks + rng.normal(0, 0.3, walks.shape), times)


def _few_smooth(rng, genes):
    values = rng.normal(size=(genes, 1, 24))
    values[::5] = wandering(rng, len(values[::5]), 1, 24).cumsum(axis=2)
    return in_series(values, range(24))


def _grouped(rng, genes):
    values = rng.normal(size=(genes, 12)).repeat(3, axis=1) + rng.normal(0, 0.4, (genes, 36))
    return untimed(values, condition=np.arange(12).repeat(3).astype(str))


NULLS = {
    "one series of 30": lambda rng, genes: in_series(wandering(rng, genes, 1, 30), range(30)),
    "one random walk of 20": lambda rng, genes: in_series(wandering(rng, genes, 1, 20, 1), range(20)),
    "one smooth series of 24": lambda rng, genes: in_series(wandering(rng, genes, 1, 24).cumsum(axis=2), range(24)),
    "a fifth smooth, the rest noise": _few_smooth,
    "5 series of 12": lambda rng, genes: in_series(wandering(rng, genes, 5, 12, 0.9), range(12)),
    "20 series of 3": lambda rng, genes: in_series(wandering(rng, genes, 20, 3, 0.9), range(3)),
    "2 uneven walks": _uneven,
    "replicated responses": _replicated,
    "12 replicates in 2 batches": lambda rng, genes: in_batches(rng, wandering(rng, genes, 12, 8, 0.5)),
    "40 samples without times": lambda rng, genes: untimed(rng.standard_t(4, (genes, 40))),
    "12 triplicates without times": _grouped,
}


def _planted(series, length, memory=0.6):
    def build(rng, lagged):
        values, effects = driven(rng, 100, 15, series, length, lagged, memory)
        return in_series(values, range(length)) if length > 1 else untimed(values[..., 0]), effects

    return build


PLANTED = {
    "one series of 50": _planted(1, 50),
    "5 series of 12": _planted(5, 12),
    "6 smooth series of 10": _planted(6, 10, memory=0.9),
    "20 series of 3": _planted(20, 3),
    "50 samples without times": _planted(50, 1),
}


def dream4(number):
    """A network's time series and its true edges."""
    folder = shared("data/dream4-size100")
    expression = genetempo.read(folder / f"net{number}_expression.tsv.gz", samples=folder / "samples.tsv")
    truth = genetempo.read(folder / f"net{number}_gold.tsv", kind="network")
    return expression, network_of(pairs(truth), nodes=expression.genes)


def yeast_stress(genes=None, samples=None, regulators="regulators.txt"):
    """The stress compendium, cut to the named lists; and its regulators."""
    folder = shared("data/yeast-stress")
    expression = genetempo.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")
    if genes:
        expression = expression.take_genes(np.flatnonzero(expression.genes.is_in((folder / genes).read_text().split())))
    if samples:
        wanted = (folder / samples).read_text().split()
        expression = expression.take_samples(np.flatnonzero(expression.samples["sample"].is_in(wanted)))
    return expression, genetempo.read(folder / regulators, kind="gene_sets")


def codes(result):
    return {note.code for note in result.notes}


def via_tsv(network, folder):
    """As the next step gets it from the command line."""
    genetempo.write(network, folder / "network.tsv")
    return genetempo.read(folder / "network.tsv", kind="network")
