"""The definitions, in float64 and with no tricks."""

import numpy as np
from scipy.stats import hypergeom


def unit_power(values):
    return values / np.sqrt((values**2).mean(axis=1, keepdims=True))


def z_scores(values, axis=1):
    return (values - values.mean(axis=axis, keepdims=True)) / values.std(axis=axis, keepdims=True)


def seeds(values, order, size, disjoint, inverted):
    correlation, used, found = np.corrcoef(values), set(), []
    for first in order:
        pool = [g for g in range(len(values)) if not (disjoint and g in used)]
        if first not in used and len(pool) >= size:
            similarity = np.abs(correlation[first]) if inverted else correlation[first]
            found.append(sorted(pool, key=lambda g: -similarity[g])[:size])
            used.update(found[-1])
    return found


def active_times(c, q, tau, *, series, window=3, distance="cosine", contiguous=True, min_times=6):
    active = []
    for times in series:
        d = {}
        for t in times:
            near = [u for u in times if abs(u - t) <= window // 2]
            cosine = 1 - np.sqrt((c[near] ** 2).sum() / q[near].sum())
            d[t] = cosine if distance == "cosine" else ((q - c**2)[near] / 2).mean()
        kept = [t for t in times if d[t] <= tau]
        if contiguous and kept:
            runs = np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)
            kept = list(min(runs, key=lambda run: (-len(run), sum(d[t] for t in run))))
            for end in (0, -1):
                while distance == "cosine" and kept and c[kept[end]] ** 2 < q[kept[end]] / 4:
                    kept.pop(end)
        active += kept if len(kept) >= min_times else []
    return active


def tdisa_states(y, genes, signs, tau_time, tau_gene, rounds, inverted=False, distance="cosine", **time_rules):
    """Every state that a run passes through until one repeats, or None if it gives up."""
    weights, states = np.array(signs, float), []
    for _ in range(rounds):
        weighted = y[genes] * weights[:, None]
        c, q = weighted.mean(axis=0), (weighted**2).mean(axis=0)
        if not (times := active_times(c, q, tau_time, distance=distance, **time_rules)):
            return None
        part, centre = y[:, times], c[times]
        sign = np.sign(part @ centre) if inverted else np.ones(len(y))
        norm = np.linalg.norm(part, axis=1)
        if distance == "cosine":
            genes = np.flatnonzero(1 - sign * (part @ centre) / norm / np.linalg.norm(centre) <= tau_gene)
            weights = (sign / norm)[genes]
        else:
            genes = np.flatnonzero(((sign[:, None] * part - centre) ** 2).mean(axis=1) / 2 <= tau_gene)
            weights = sign[genes]
        if not 10 <= len(genes) <= len(y) // 4:
            return None
        states.append((tuple(genes), tuple(times)))
        if states[-1] in states[:-1]:
            break
    return states


def isa_states(values, genes, tau_time, tau_gene, rounds):
    by_gene, by_time, weights, states = z_scores(values), z_scores(values, axis=0), np.ones(len(genes)), []
    for _ in range(rounds):
        scores = weights @ by_gene[genes]
        times = np.flatnonzero(np.abs(scores - scores.mean()) > tau_time * scores.std(ddof=1))
        gene_scores = by_time[:, times] @ scores[times]
        genes = np.flatnonzero(gene_scores - gene_scores.mean() > tau_gene * gene_scores.std(ddof=1))
        if not 10 <= len(genes) <= len(values) // 4:
            return None
        weights = gene_scores[genes]
        states.append((tuple(genes), tuple(times)))
        if states[-1] in states[:-1]:
            break
    return states


def evidence(modules, sets):
    """-log10 p for boolean modules x genes and sets x genes."""
    overlaps = modules.astype(int) @ sets.T.astype(int)
    p = hypergeom.sf(overlaps - 1, modules.shape[1], sets.sum(axis=1), modules.sum(axis=1)[:, None])
    return -np.log10(p)


def jaccard(a, b):
    return (a & b).sum() / (a | b).sum()


def greedy(modules, e, bar, cutoff, most):
    kept, sizes = [], modules.sum(axis=1)
    while True:
        shown, before = np.full(e.shape[1], bar), len(kept)
        while len(kept) < most:
            gains = np.maximum(0, e - shown).sum(axis=1) / np.log(sizes)
            gains *= ((e > cutoff) & (e > np.where(shown == bar, bar, shown + 1))).any(axis=1)
            for i in np.flatnonzero(gains):
                shared = (modules[kept] & modules[i]).sum(axis=1)
                separate = not before or (shared < 0.2 * np.minimum(sizes[kept], sizes[i])).all()
                gains[i] *= separate and all(jaccard(modules[i], modules[k]) < 0.5 for k in kept)
            if not gains.any():
                break
            kept.append(int(gains.argmax()))
            shown = np.maximum(shown, e[kept[-1]])
        if len(kept) in (before, most):
            return kept


def as_bits(modules):
    padded = np.pad(modules, ((0, 0), (0, -modules.shape[1] % 32)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u4")


def from_bits(members, n_genes):
    return np.unpackbits(members.view(np.uint8), axis=-1, bitorder="little")[..., :n_genes].astype(bool)
