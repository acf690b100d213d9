"""The module algorithms and `enrich` beside isa2 and gseapy, on real data and one thread."""

from functools import partial

import numpy as np

import genetempo
from benchmarks.clocks import median_seconds
from benchmarks.peers import modules as peers
from genetempo.core.sharded import run_plan
from genetempo.data import YEAST_COURSE, YEAST_GO
from tests.builders import sets_of
from tests.needs import SHARED


def search_only(expression, gene_sets):
    """ECTDISA's first stage: preparing, seeding, iterating and finding the distinct candidates."""
    inputs = {"expression": expression, "gene_sets": gene_sets}
    plan = genetempo.ectdisa.plan(inputs, {})
    return run_plan(type(plan)(plan.parts, plan.run, plan.merge), threads=1)


def against_isa2(name, expression, gene_sets):
    grid, one_pair = (
        np.median([peers.isa2(peers.centred(expression), options)[1] for _ in range(3)])
        for options in ("", peers.ONE_PAIR)
    )
    print(f"{name}: isa2 {grid:.2f} s, and {one_pair:.2f} s at one pair of thresholds")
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
        seconds[label], peer = median_seconds(work), one_pair if label in ("tdisa", "isa") else grid
        print(f"  {label:22}{seconds[label]:7.3f} s {peer / seconds[label]:7.1f}x")
    print(f"  two threads are {seconds['ectdisa'] / seconds['ectdisa, two threads']:.2f}x one")


def against_gseapy(expression, gene_sets):
    modules = genetempo.ectdisa(expression, gene_sets).modules.to_dict()
    for count in (1, 10, 50):
        chosen = dict(list(modules.items())[:count])
        theirs, peer = peers.gseapy_enrich(sets_of(chosen), gene_sets, expression.genes)
        work = partial(genetempo.enrich, sets_of(chosen), gene_sets, expression)
        ours, every_row = median_seconds(work, 9), median_seconds(partial(work, max_p=1), 9)
        rows = work().enrichment.frame.filter(module=next(iter(chosen)))
        gap = np.abs(
            np.log10(theirs[0].set_index("Term")["P-value"][rows["term"].to_list()] / rows["p"].to_numpy())
        ).max()
        print(
            f"enrich, {count} modules: gseapy {peer:.2f} s, ours {ours * 1e3:.1f} ms ({peer / ours:.0f}x; "
            f"{peer / every_row:.0f}x listing every overlap); log10 p differs by {gap:.0e} at most"
        )


if __name__ == "__main__":
    yeast = genetempo.read(YEAST_COURSE), genetempo.read(YEAST_GO, kind="gene_sets")
    against_isa2("yeast", *yeast)
    against_gseapy(*yeast)
    if (SHARED / "data/influenza").exists():
        go = genetempo.read(SHARED / "data/human_go/go_bp.gmt.gz", kind="gene_sets")
        against_isa2("influenza subject 1", genetempo.read(SHARED / "data/influenza/subject01_log2.tsv.gz"), go)
