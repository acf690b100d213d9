"""Small data sets, built without the readers."""

import numpy as np
import polars as pl

from genetempo import Expression, GeneSets


def gene_ids(count):
    return pl.Series([f"g{number:05}" for number in range(count)])


def course(values, times=None, scale="log_ratio", **columns):
    times = np.arange(values.shape[1]) if times is None else times
    samples = pl.DataFrame({"sample": [f"s{n}" for n in range(len(times))], "time": np.array(times, float), **columns})
    return Expression(gene_ids(len(values)), values, samples, scale)


def sets_of(members):
    """From {set: genes}."""
    rows = [(name, f"about {name}", gene) for name, genes in members.items() for gene in genes]
    return GeneSets.from_pairs(pl.DataFrame(rows, schema=["set", "name", "gene"], orient="row"))


def sets_from_matrix(matrix, prefix="set"):
    ids = gene_ids(matrix.shape[1])
    return sets_of({f"{prefix}{j}": ids.filter(row) for j, row in enumerate(matrix)})


def as_matrix(sets, genes):
    members = sets.to_dict().values()
    return np.array([genes.is_in(group).to_numpy() for group in members], bool).reshape(len(sets), len(genes))


def shuffled(gene_sets, among, seed):
    """The same sets, with each annotation of a gene in `among` handed to another."""
    genes = gene_sets.genes.to_numpy().copy()
    movable = np.flatnonzero(gene_sets.genes.is_in(among.implode()))
    pool = among.to_numpy() if 2 * len(movable) < len(among) else genes[movable]
    genes[movable] = np.random.default_rng(seed).permutation(pool)[: len(movable)]
    return GeneSets(gene_sets.ids, gene_sets.names, pl.Series(genes.tolist()), gene_sets.offsets, gene_sets.members)


def short_course(n_times, seed, walking=0.0, n_genes=1200):
    """Three to five responses of 50 genes at uneven times, among flat or wandering genes; and noisy sets for them."""
    rng, step = np.random.default_rng(seed), np.linspace(0, 1, n_times)
    bumps = [np.exp(-(((step - peak) / 0.17) ** 2)) for peak in (0.3, 0.65)]
    shapes = np.array([1 - np.exp(-6 * step), step**3, *bumps, step])
    shapes = np.vstack([shapes, -shapes]) / np.tile(shapes.max(axis=1), 2)[:, None]
    chosen = rng.choice(len(shapes), rng.integers(3, 6), replace=False)
    values, truth = np.zeros((n_genes, n_times)), np.zeros((len(chosen), n_genes), bool)
    sets = np.array([rng.permutation(n_genes) < 40 for _ in range(50)])
    for module, shape in enumerate(chosen):
        members = np.arange(50 * module, 50 * module + 50)
        values[members], truth[module, members], sets[module] = shapes[shape] * rng.uniform(1, 2, (50, 1)), True, False
        sets[module, rng.choice(members, 30, replace=False)] = True
        sets[module, rng.choice(np.flatnonzero(~truth[module]), 10, replace=False)] = True
    wanderers = ~truth.any(axis=0) & (rng.random(n_genes) < walking)
    values[wanderers] = rng.normal(0, 0.5, (wanderers.sum(), n_times)).cumsum(axis=1)
    values += rng.normal(0, 0.3, values.shape) + rng.normal(8, 2, (n_genes, 1))
    times = [0, 1, 2, 4, 8, 12, 24, 48][:n_times]
    return course(values, times, "log"), sets_from_matrix(truth, "planted"), sets_from_matrix(sets)
