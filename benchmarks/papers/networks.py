"""Riccadonna et al. 2016: the four examples, Table 2, and the claim that DTW-MIC is nearer the truth than Pearson."""

import numpy as np

import genetempo
from tests.builders import course
from tests.core.networks.expected import matrix_of, network_of
from tests.needs import shared

PAPER = {"standardize": False, "power": 6, "replicate_order": "time_major"}
_TABLE_2 = {
    ("P10", "P34"): (0.022, 0.058, 0.044),
    ("D10", "D34"): (0.055, 0.171, 0.127),
    ("P34", "D34"): (0.064, 0.493, 0.351),
    ("P10", "D10"): (0.043, 0.474, 0.336),
}
_STEPS = np.arange(1, 101)


def t_cells(replicates):
    matrix, sheet = (shared(f"data/tcell/tcell{replicates}_{part}.tsv") for part in ("expression", "samples"))
    return genetempo.read(matrix, samples=sheet)


def _network(*series, **params):
    return genetempo.coexpression(course(np.array(series)), **PAPER, **params)


def examples():
    i = _STEPS
    d = 0.5 * np.cos(np.log(i)) + 0.65
    smooth = _network(0.01 * i, np.log(i) / np.log(100), d, np.where((i >= 50) & (i <= 70), 0, d - 0.15), measure="mic")
    yield "E1: least MIC among A, B, D and E", 1, smooth.network.edges["mic"].min()

    r = np.exp(-0.08 * i) * i**1.5 * np.sin(0.15 * i) / 10
    yield "E2: DTW similarity at a shift of 40", 0.959, _network(r, np.r_[np.zeros(40), r[:60]]).network.edges["dtw"][0]

    g2 = 3 + 2 * np.sin(i * np.pi / 100)
    genes = {
        "G1": 2 + np.maximum(i - 30, 0) / 20 * np.sin((i - 30) * np.pi / 70),
        "G2": g2,
        "G3": 2 + np.log(np.abs(0.1 + np.sin(3 * (g2 - 3)))) / 2,
    }
    for a, b, similarity, threshold in (("G1", "G2", 0.615, 0.52), ("G2", "G3", 0.751, 0.29), ("G1", "G3", 0.5, 0.39)):
        pair = _network(genes[a], genes[b])
        yield f"E3: DTW-MIC of {a} and {b} (recomputed)", similarity, pair.network.edges["similarity"][0]
        yield f"E3: null threshold of {a} and {b}", threshold, pair.uniform_null.frame["mean"][0]

    one_edge, with_triangle = np.zeros((2, 4, 4))
    one_edge[0, 1] = with_triangle[[0, 0, 1, 2], [1, 2, 2, 3]] = 1
    for name, graphs, hamming, him in (
        ("A and E", (one_edge, np.zeros((4, 4))), 1 / 6, 0.3347),
        ("B and F", (with_triangle, np.ones((4, 4))), 1 / 3, 0.3169),
    ):
        found = genetempo.network_distance([network_of(graph) for graph in graphs]).distances.frame
        yield f"E4: H of {name}", round(hamming, 4), found["hamming"][0]
        yield f"E4: HIM of {name} (recomputed)", him, found["him"][0]


def table_2():
    networks = {
        f"{letter}{replicates}": genetempo.coexpression(t_cells(replicates), measure=measure, **PAPER).network
        for replicates in (10, 34)
        for letter, measure in (("P", "pearson"), ("D", "dtw_mic"))
    }
    for (a, b), printed in _TABLE_2.items():
        found = genetempo.network_distance([networks[a], networks[b]]).distances.frame.row(0)[2:5]
        for name, value, ours in zip(("H", "IM", "HIM"), printed, found, strict=True):
            yield f"Table 2: {name} of {a} and {b}", value, ours


def dream_4():
    """As in the paper, a network from each single series, against the true network without its directions."""
    settings = {
        "DTW-MIC as in the paper": PAPER,
        "DTW-MIC on z-scores": {"power": 6},
        "Pearson": {"measure": "pearson", "power": 6},
    }
    him, auroc = ({name: [] for name in settings} for _ in range(2))
    for number in range(1, 6):
        folder = shared("data/dream4-size100")
        expression = genetempo.read(folder / f"net{number}_expression.tsv.gz", samples=folder / "samples.tsv")
        true = genetempo.read(folder / f"net{number}_gold.tsv", kind="network")
        for _, series in expression.samples.with_row_index().group_by("series", maintain_order=True):
            for name, params in settings.items():
                network = genetempo.coexpression(expression.take_samples(series["index"].to_numpy()), **params).network
                him[name].append(genetempo.network_distance([true, network]).distances.frame["him"][0])
                auroc[name].append(_auroc(network, true))
    for name, distances in him.items():
        yield f"DREAM4: mean HIM from the true network, {name}", None, np.mean(distances)
        yield f"DREAM4: mean AUROC for its edges, {name}", None, np.mean(auroc[name])
        if name != "Pearson":
            nearer = np.less(distances, him["Pearson"])
            yield f"DREAM4: share of {len(nearer)} series nearer than Pearson, {name}", 1, nearer.mean()


def _auroc(network, true):
    from sklearn.metrics import roc_auc_score

    linked = matrix_of(genetempo.Network(network.nodes, true.edges))[*network.ends]
    return roc_auc_score(linked, network.edges["weight"])


def rows():
    yield from examples()
    yield from table_2()
    yield from dream_4()
