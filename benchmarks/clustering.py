"""The clustering methods beside their peers on real data, on one thread. Name sections to run only those.

Needs Debian's mcl, r-cran-e1071 and r-bioc-gosemsim.
"""

import resource
import sys
import time
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import genetempo
from benchmarks.clocks import calibration_product, cpu_seconds
from benchmarks.peers.clustering import cmeans, in_r, lowest_aic, mcl
from genetempo.core.clustering.centroids import Points, fuzzifier, fuzzy_memberships, kmeans_labels
from genetempo.core.clustering.iterative import ihc_labels, ipc_labels
from genetempo.core.clustering.markov import mcl_labels
from tests.builders import course, sets_of
from tests.core.clustering import naive
from tests.core.clustering.table1 import subject_course
from tests.needs import SHARED

subject = partial(subject_course, SHARED.joinpath)


def once(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def report(name, ours, peer, theirs, more=""):
    print(f"{name}: {ours:.4f} s; {peer} {theirs:.3f} s ({theirs / ours:.1f}x){more}", flush=True)


def iterative(_):
    for number in (1, 8, 15):
        expression = subject(number)
        for job, labels, twin, peer in (
            (genetempo.ihc, ihc_labels, naive.ihc, "on SciPy's linkage"),
            (genetempo.ipc, ipc_labels, naive.ipc, "plain NumPy"),
        ):
            ours = cpu_seconds(partial(labels, expression.values, 0.7, "spearman"), 9)
            whole = cpu_seconds(partial(job, expression, threads=1))
            more = f"; whole job {whole:.3f} s ({whole / ours:.0f}x the clustering)"
            report(f"{job.name}, subject {number}", ours, peer, cpu_seconds(partial(twin, expression.values), 1), more)


def genome(_):
    """Real curves, drawn again and again with fresh noise."""
    curves, rng = np.vstack([subject(n).values for n in (1, 5, 6, 7, 10, 12, 15)]), np.random.default_rng(0)
    for labels in (ihc_labels, ipc_labels):
        labels(curves[:99], 0.7, "spearman")  # loads the kernels
    for genes in (20_000, 60_000):
        values = curves[np.arange(genes) % len(curves)] + rng.normal(0, 0.2 * (genes > len(curves)), (genes, 15))
        for labels in (ihc_labels, ipc_labels):
            unit, seconds = calibration_product(), once(labels, values, 0.7, "spearman")[1]
            print(f"{labels.__name__[:3]}, {genes:,} genes: {seconds:.2f} s, {seconds / unit:.1f} calibration products")
    seconds = once(partial(genetempo.ihc, threads=1), course(values))[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"whole ihc job, {genes:,} genes: {seconds:.1f} s; this process has peaked at {peak:.2f} GB")


def markov(_):
    for number in (1, 7):
        values = subject(number).values
        (labels, theirs), ours = mcl(values), partial(mcl_labels, values, 0.7, "spearman")
        more = f"; ARI {adjusted_rand_score(ours(), labels):.3f}"
        report(f"mcl, subject {number}", cpu_seconds(ours, 1), "mcl", theirs, more)


def squares(values, labels):
    return sum(((values[labels == c] - values[labels == c].mean(axis=0)) ** 2).sum() for c in set(labels))


def fuzzy_objective(values, shares, m):
    weights = shares**m
    centres = weights @ values / weights.sum(axis=1, keepdims=True)
    return (weights * ((values - centres[:, None]) ** 2).sum(axis=2)).sum()


def counted(_):
    for values in (subject(1).values, np.vstack([subject(n).values for n in (1, 5, 6, 7, 10, 12, 15)])):
        size, expression = f"{len(values):,} genes", course(values)

        def ours(values=values):
            return kmeans_labels(Points(values), 10, 10, np.random.default_rng(0))

        peers = [partial(KMeans(10, n_init=10, random_state=0).fit_predict, values.astype(t)) for t in ("f4", "f8")]
        whole = cpu_seconds(partial(genetempo.kmeans, expression, threads=1), 1)
        fits = [squares(values, labels) for labels in (ours(), peers[0]())]
        more = f"; sum of squares {fits[0]:.0f} against {fits[1]:.0f}; whole job {whole:.2f} s"
        report(f"kmeans, {size}", cpu_seconds(ours), "scikit-learn", min(map(cpu_seconds, peers)), more)

        m = fuzzifier(*values.shape)
        (found, theirs), fuzzy = cmeans(values), partial(fuzzy_memberships, values, 10, m, 0)
        fits = [fuzzy_objective(values, shares, m) for shares in (fuzzy(), found)]
        whole = cpu_seconds(partial(genetempo.fuzzy_cmeans, expression, threads=1), 1)
        more = f"; objective {fits[0]:.0f} against {fits[1]:.0f}; whole job {whole:.2f} s"
        report(f"fuzzy_cmeans, {size}", cpu_seconds(fuzzy), "e1071", theirs, more)

    values, job = subject(1).values, partial(genetempo.gmm, subject(1), threads=1)
    lowest, theirs = once(lowest_aic, values)
    more = f"; lowest AIC {job().components.frame['aic'].min():.0f} against {lowest:.0f}"
    report("gmm, whole job, 3,000 genes", cpu_seconds(job), "scikit-learn", theirs, more)


def resnik(folder):
    direct = genetempo.read(SHARED / "data/human_go/go_bp_direct.tsv.gz", kind="gene_sets")
    # GOSemSim takes the maximum, not the best-match average, when a gene has a single term.
    genes = direct.genes.filter(np.bincount(direct.members) > 1).sort().sample(200, seed=0).to_list()
    genetempo.write(direct, folder / "direct.tsv")
    (folder / "genes").write_text("\n".join(genes) + "\n")
    theirs = in_r("resnik", folder)
    given = direct, genetempo.read(folder / "ontology.tsv", kind="ontology")
    pairs = sets_of({f"pair{n}": pair for n, pair in enumerate(combinations(genes, 2))})
    scores = genetempo.semantic_similarity(pairs, *given).similarity.frame["similarity"].to_numpy()
    ours = cpu_seconds(partial(genetempo.semantic_similarity, sets_of({"all": genes}), *given, max_pairs=len(pairs)))
    more = f"; largest difference {np.abs(scores - np.loadtxt(folder / 'found')).max():.5f} (GOSemSim rounds to 0.001)"
    report(f"semantic_similarity, {len(pairs):,} pairs", ours, "GOSemSim", theirs, more)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        for section in (genome, iterative, markov, counted, resnik):
            if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
                section(Path(temporary))
