"""Seeded mRNA and protein courses, regulatory networks and interactomes."""

import numpy as np
import polars as pl

from genetempo import Expression, Network, Table, read
from tests.builders import course, sets_of
from tests.needs import shared

PAPER = {"balance": False, "folds": "paper", "null": "shuffle", "min_weight": 0.2, "fill": "mean"}
"""The settings of `protein_regulators` that follow the paper."""


def walks(rng, rows, conditions=4, replicates=1, times=9, order=1, waves=False):
    """Random walks, summed `order` times, or sine `waves`. Replicates share a curve, beside their own noise."""
    curves = rng.normal(size=(rows, conditions, 1, times))
    for _ in range(order):
        curves = curves.cumsum(axis=3)
    if waves:
        cycles, phases = rng.random((2, rows, conditions, 1, 1))
        curves = np.sin(2 * np.pi * ((0.3 + 1.2 * cycles) * np.linspace(0, 1, times) + phases))
        curves += rng.normal(0, 0.07, curves.shape)
    values = curves / curves.std() + rng.normal(0, 0.3 if replicates > 1 else 0, (rows, conditions, replicates, times))
    return values.reshape(rows, -1)


def matrix(values, prefix, conditions=4, replicates=1, times=9, scale="log_ratio", **_):
    condition, replicate, time = np.indices((conditions, replicates, times)).reshape(3, -1)
    built = course(values, time, condition=[f"c{c}" for c in condition], replicate=[f"r{r}" for r in replicate])
    return Expression(pl.Series([f"{prefix}{row}" for row in range(len(values))]), values, built.samples, scale)


def as_study(x, modules, **design):
    """The inputs of `protein_regulators`, from proteins x samples and each module's genes x samples."""
    ends = np.cumsum([len(module) for module in modules])
    members = {f"m{m}": [f"g{g}" for g in range(end - len(modules[m]), end)] for m, end in enumerate(ends)}
    return matrix(np.vstack(modules), "g", **design), matrix(x, "p", **design), sets_of(members)


def planted(
    seed, proteins=200, modules=4, genes=20, drivers=3, noise=0.3, mixed=False, blur=0, missing=0, x=None, **design
):
    """A study whose modules each follow a few proteins, and those (module, protein) pairs."""
    rng = np.random.default_rng(seed)
    x = walks(rng, proteins, **design) if x is None else x
    truth, levels = set(), []
    for module in range(modules):
        chosen = rng.choice(len(x), drivers, replace=False)
        signs = rng.choice([-1, 1], (genes if mixed else 1, drivers))
        signal = (signs * rng.uniform(0.5, 1.5, (genes, drivers))) @ (x[chosen] / x[chosen].std(axis=1, keepdims=True))
        levels.append(signal + rng.normal(0, noise * signal.std(), signal.shape))
        truth |= {(f"m{module}", f"p{protein}") for protein in chosen}
    seen = x + rng.normal(0, blur, x.shape)
    return as_study(np.where(rng.random(x.shape) < missing, np.nan, seen), levels, **design), truth


def unrelated(seed, proteins=200, modules=4, genes=20, factors=0, quiet=0, **design):
    """Smooth modules and smooth proteins that have nothing to do with each other.

    With `factors`, proteins mostly follow that many common curves. The first `quiet` samples hardly vary in either.
    """
    rng = np.random.default_rng(seed)
    x = walks(rng, proteins, **design)
    if factors:
        x = 0.3 * x + rng.normal(size=(proteins, factors)) @ walks(rng, factors, **design) / factors**0.5
    levels = [rng.uniform(0.5, 1.5, (genes, 1)) * walks(rng, 1, **design) for _ in range(modules)]
    for values in x, *levels:
        values[:, :quiet] *= 0.1
    return as_study(x, [level + rng.normal(0, 0.3, level.shape) for level in levels], **design)


def network_of(edges, **columns):
    """From rows of source, target and whether the edge is directed."""
    schema = {"source": pl.String, "target": pl.String, "directed": pl.Boolean}
    frame = pl.DataFrame(list(edges), schema, orient="row").with_columns(weight=pl.lit(1.0), **columns)
    return Network(pl.concat([frame["source"], frame["target"]]).unique(maintain_order=True).to_frame("node"), frame)


def table_of(rows, *columns):
    return Table(pl.DataFrame(list(rows), dict.fromkeys(columns, pl.String), orient="row"))


def reference_case(genes=1500):
    """Yeast genes standing in for 3,026 proteins and a module, in 37 samples: the proteins' names, X and Y."""
    table = pl.read_csv(shared("data/yeast-stress/expression.tsv.gz"), separator="\t")
    values = table[shared("data/yeast-stress/subset_50_samples.txt").read_text().splitlines()[:37]].to_numpy()
    values = (values - values.mean(axis=1, keepdims=True)).T
    return table[:3026, 0], values[:, :3026], values[:, 3026 : 3026 + genes]


def influenza_files(interactions="human-interactome/irefindex13.tsv.gz"):
    """The paper's inputs to `physical_subnetworks`: by name, a kind and a file."""
    files = {
        "pairs": ("table", "pairs.tsv"),
        "regulator_types": ("table", "regulator_types.tsv"),
        "preferred": ("gene_sets", "host_factors.txt"),
        "excluded": ("gene_sets", "excluded_nodes.txt"),
    }
    own = {name: (kind, shared(f"data/influenza-subnetworks/{file}")) for name, (kind, file) in files.items()}
    return own | {"interactions": ("network", shared(f"data/{interactions}"))}


def module_1549():
    files = influenza_files("influenza-subnetworks/module1549_network.tsv")
    inputs = {name: read(path, kind=kind) for name, (kind, path) in files.items()}
    return inputs | {"pairs": Table(inputs["pairs"].frame.filter(module="1549"))}


def hub_graph(rng, nodes, edges):
    """An undirected interactome of g0, g1, ... with a few hubs."""
    chance = 1 / np.arange(5, nodes + 5) ** 0.6
    ends = np.unique(np.sort(rng.permutation(nodes)[rng.choice(nodes, (edges, 2), p=chance / chance.sum())]), axis=0)
    return network_of((f"g{a}", f"g{b}", False) for a, b in ends.tolist() if a != b)


def codes(result):
    return [note.code for note in result.notes]


def cautions(result):
    return [note.code for note in result.notes if note.caution]
