"""The module algorithms and `enrich` beside isa2 and gseapy, on two threads, and at ten times the size."""

import resource
import time
from functools import partial

import gseapy
import numpy as np

import genetempo
from benchmarks import peers
from genetempo.core.sharded import run_plan
from genetempo.data import YEAST_COURSE, YEAST_GO
from tests.builders import course, gene_ids, sets_of
from tests.needs import SHARED


def search_only(expression, gene_sets):
    """ECTDISA's first stage: preparing, seeding, iterating and finding the distinct candidates."""
    inputs = {"expression": expression, "gene_sets": gene_sets}
    plan = genetempo.ectdisa.plan(inputs, {})
    return run_plan(type(plan)(plan.parts, plan.run, plan.merge), threads=1)


def against_isa2(name, expression, gene_sets):
    values = expression.values - (expression.scale == "log") * expression.values.mean(axis=1, keepdims=True)
    peer = np.median([peers.isa2(values)[1] for _ in range(3)])
    print(f"{name}: isa2 {peer:.2f} s")
    both, seconds = (expression, gene_sets), {}
    for label, work in {
        "ectdisa, search": partial(search_only, *both),
        "ectdisa": partial(genetempo.ectdisa, *both),
        "ectdisa, two threads": partial(genetempo.ectdisa, *both, threads=2),
        "ectdisa, paper": partial(genetempo.ectdisa, *both, procedure="paper"),
        "ecisa": partial(genetempo.ecisa, *both),
        "tdisa": partial(genetempo.tdisa, expression),
        "isa": partial(genetempo.isa, expression),
    }.items():
        seconds[label] = peers.median_seconds(work)
        print(f"  {label:22}{seconds[label]:7.3f} s {peer / seconds[label]:7.1f}x")
    print(f"  two threads are {seconds['ectdisa'] / seconds['ectdisa, two threads']:.2f}x one")


def against_gseapy(expression, gene_sets):
    modules = genetempo.ectdisa(expression, gene_sets).modules.to_dict()
    sets, background = gene_sets.to_dict(), expression.genes.to_list()
    for count in (1, 10, 50):
        chosen = dict(list(modules.items())[:count])
        started = time.perf_counter()
        theirs = [gseapy.enrich(genes, sets, background=background, no_plot=True).results for genes in chosen.values()]
        peer = time.perf_counter() - started
        work = partial(genetempo.enrich, sets_of(chosen), gene_sets, expression)
        ours, every_row = peers.median_seconds(work, 9), peers.median_seconds(partial(work, max_p=1), 9)
        rows = work().enrichment.frame.filter(module=next(iter(chosen)))
        gap = np.abs(
            np.log10(theirs[0].set_index("Term")["P-value"][rows["term"].to_list()] / rows["p"].to_numpy())
        ).max()
        print(
            f"enrich, {count} modules: gseapy {peer:.2f} s, ours {ours * 1e3:.1f} ms ({peer / ours:.0f}x; "
            f"{peer / every_row:.0f}x listing every overlap); log10 p differs by {gap:.0e} at most"
        )


def scaling(expression, gene_sets):
    """Noisy copies of the yeast genes, with the same annotation each."""
    rng, position = np.random.default_rng(0), {gene: row for row, gene in enumerate(expression.genes)}
    for copies in (1, 3, 10):
        values = np.tile(expression.values, (copies, 1))
        ids, n = gene_ids(len(values)), len(position)
        rows = {name: [position[g] for g in genes if g in position] for name, genes in gene_sets.to_dict().items()}
        sets = sets_of(
            {name: ids[[r + n * c for r in some for c in range(copies)]] for name, some in rows.items() if some}
        )
        seconds = genetempo.ectdisa(course(values + rng.normal(0, 0.2, values.shape)), sets).seconds
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"ectdisa, {len(values):,} genes, {len(sets.members):,} annotations: {seconds:.1f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    yeast = genetempo.read(YEAST_COURSE), genetempo.read(YEAST_GO, kind="gene_sets")
    against_isa2("yeast", *yeast)
    against_gseapy(*yeast)
    if (SHARED / "data/influenza").exists():
        go = genetempo.read(SHARED / "data/human_go/go_bp.gmt.gz", kind="gene_sets")
        against_isa2("influenza subject 1", genetempo.read(SHARED / "data/influenza/subject01_log2.tsv.gz"), go)
    scaling(*yeast)
