"""The methods as they are defined, on whole matrices of correlations."""

from collections import Counter
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

TIE = 1e-9


def units(values, correlation):
    rows = rankdata(values, axis=1) if correlation == "spearman" else values
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def by_first_gene(labels):
    _, first, which = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]


def renumbered(labels):
    return np.unique(labels, return_inverse=True)[1]


def linkage_cut(rows, alpha):
    if len(rows) == 1:
        return np.zeros(1, int)
    return fcluster(linkage(pdist(rows, "sqeuclidean") / 2, "average"), 1 - alpha + TIE, "distance")


def cliques(rows, alpha):
    r = np.round(rows @ rows.T, 10)
    np.fill_diagonal(r, -2)
    labels, left = np.arange(len(rows)), np.arange(len(rows))
    while len(left) and r.max() >= alpha - TIE:
        seed = r.max(axis=1).argmax()
        members, fits = [seed], r[seed] >= alpha - TIE
        for row in np.argsort(-r[seed], kind="stable")[: fits.sum()]:
            if fits[row]:
                members.append(row)
                fits &= r[row] >= alpha - TIE
        labels[left[members]] = left[seed]
        rest = np.delete(np.arange(len(left)), members)
        left, r = left[rest], r[np.ix_(rest, rest)]
    return labels


def iterate(values, alpha, correlation, group, reassign):
    genes = units(values, correlation)

    def centres(labels):
        return units(np.array([values[labels == c].mean(axis=0) for c in np.unique(labels[labels >= 0])]), correlation)

    def merged(labels):
        return renumbered(group(centres(labels), alpha))[labels]

    labels, agreements = renumbered(group(genes, alpha)), [0]
    for _ in range(100):
        before, labels = labels, merged(labels)
        strays = np.flatnonzero((genes * centres(labels)[labels]).sum(axis=1) < alpha - TIE)
        labels[strays] = -1
        if reassign:
            r, names = genes[strays] @ centres(labels).T, np.unique(labels[labels >= 0])
            labels[strays] = np.where(r.max(axis=1) >= alpha - TIE, names[r.argmax(axis=1)], -1)
        labels = renumbered(np.where(labels < 0, len(labels) + np.arange(len(labels)), labels))
        table = np.zeros((before.max() + 1, labels.max() + 1))
        np.add.at(table, (before, labels), 1)
        agreements.append(np.mean(2 * table[before, labels] / (table.sum(1)[before] + table.sum(0)[labels])))
        if agreements[-1] == 1 or (len(agreements) > 3 and np.abs(np.diff(agreements[-4:])).mean() < 0.02):
            break
    while (fewer := merged(labels)).max() < labels.max():
        labels = fewer
    return labels


def ihc(values, alpha=0.7, correlation="spearman"):
    return iterate(values, alpha, correlation, linkage_cut, False)


def ipc(values, alpha=0.7, correlation="spearman"):
    return iterate(values, alpha, correlation, cliques, True)


def mcl(values, alpha, correlation):
    rows = units(values, correlation)
    flow = rows @ rows.T > alpha + TIE
    for _ in range(25):
        flow = flow / flow.sum(axis=0)
        flow = (flow @ flow) ** 2
    return (flow > 0.999 * flow.max(axis=0)).argmax(axis=0)


def quality(values, modules, correlation):
    """`modules` are lists of rows."""
    genes = units(values, correlation)
    centres = units(np.array([values[rows].mean(axis=0) for rows in modules]), correlation)
    within = [np.mean([genes[a] @ genes[b] for a, b in combinations(rows, 2)]) for rows in modules if len(rows) > 1]
    between = [a @ b for a, b in combinations(centres, 2)]
    spread = [np.mean(1 - genes[rows] @ centre) for rows, centre in zip(modules, centres, strict=True)]
    count = range(len(modules))
    worst = [max((spread[i] + spread[j]) / (1 - centres[i] @ centres[j]) for j in count if j != i) for i in count]
    return {
        "clusters": len(modules),
        "wcc_mean": np.mean(within),
        "wcc_sd": np.std(within, ddof=1),
        "wcc_min": min(within),
        "bcc_mean": np.mean(between),
        "bcc_sd": np.std(between, ddof=1),
        "bcc_max": max(between),
        "davies_bouldin": np.mean(worst),
    }


def omega(first, second):
    """From two modules x genes matrices."""
    pairs = np.triu_indices(first.shape[1], 1)
    a, b = ((side.T.astype(int) @ side)[pairs] for side in (first, second))
    chance = sum(np.mean(a == shared) * np.mean(b == shared) for shared in set(a))
    return (np.mean(a == b) - chance) / (1 - chance)


def resnik(terms_of, ancestors):
    """The similarity of two genes, from each gene's terms and each term's ancestors, itself among them."""
    under = Counter(term for terms in terms_of.values() for term in set().union(*(ancestors[t] for t in terms)))
    information = {term: np.log(len(terms_of) / genes) for term, genes in under.items()}

    def score(a, b):
        table = [[max(information[c] for c in ancestors[s] & ancestors[t]) for t in terms_of[b]] for s in terms_of[a]]
        return np.r_[np.max(table, axis=0), np.max(table, axis=1)].mean() / max(information.values())

    return score
