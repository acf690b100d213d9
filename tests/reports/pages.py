"""Making reports, and reading back what they hold."""

import base64
import gzip
import json
import re

import numpy as np
import polars as pl

from genetempo import Modules, Network
from genetempo.core.result import Provenance, Timings
from genetempo.reports import Section
from tests.builders import course, gene_ids


def section(outputs, inputs=None, name="", **facts):
    record = {"algorithm": "tdisa", "algorithm_version": 1, "params": {}, "seed": None, "inputs": {}, "outputs": {}}
    record |= {
        "notes": [],
        "versions": {"genetempo": "1"},
        "timings": Timings(finished_at=0, wall_seconds=1),
        "citations": [],
    }
    return Section(Provenance(**record | facts), inputs or {}, outputs, name)


def readable(html):
    """The part that needs no script."""
    return html[html.index("<body>") : html.index('<script type="text/plain"')]


def blocks_of(html):
    """Each block by its title, with its frames in place. A menu's figures are there too."""
    packed = re.search(r'id="payload">([^<]*)', html)[1].split(",")
    blocks, *frames = (json.loads(gzip.decompress(base64.b64decode(text))) for text in packed)
    frames = [pl.DataFrame(dict(zip(one["names"], one["columns"][0].values(), strict=True))) for one in frames]
    blocks += [figure for block in blocks for figure in block.get("figures", [])]
    filled = [
        block | {key: frames[block[key]] for key in ("rows", "nodes", "edges") if key in block} for block in blocks
    ]
    return {block["title"]: block for block in reversed(filled)}


def partition(n_genes, n_modules, n_times=24, seed=0):
    """A course, and modules that hold all its genes."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, n_modules + 1)
    labels = np.sort(np.r_[np.arange(n_modules), rng.choice(n_modules, n_genes - n_modules, p=shares / shares.sum())])
    centres = rng.normal(size=(n_modules, n_times))
    expression = course(centres[labels] + rng.normal(size=(n_genes, n_times)))
    modules = Modules(
        ids=pl.Series([f"M{number}" for number in range(n_modules)]),
        names=pl.Series([None] * n_modules, dtype=pl.String),
        genes=expression.genes,
        offsets=np.searchsorted(labels, np.arange(n_modules + 1)),
        members=np.arange(n_genes),
        scores=rng.random(n_genes),
        measured=True,
        points=expression.samples.select(series="condition", time="time"),
        profiles=centres,
        active=np.ones(centres.shape, bool),
    )
    return expression, modules


def random_network(n_nodes, n_edges, seed=0):
    rng, ids = np.random.default_rng(seed), gene_ids(n_nodes)
    source, target = rng.integers(n_nodes, size=(2, n_edges))
    numbers = {name: rng.random(n_edges) for name in ("weight", "fdr", "p")}
    edges = pl.DataFrame({"source": ids[source], "target": ids[target], "sign": rng.choice([-1, 1], n_edges)} | numbers)
    return Network(ids.to_frame("node"), edges.with_columns(directed=True, significant=pl.col("fdr") < 0.5))
