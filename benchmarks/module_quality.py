"""How good the modules are: on annotations that the search never saw, on planted modules, and on shuffled sets."""

import numpy as np
import polars as pl

import genetempo
from benchmarks.peers import modules as peers
from genetempo.data import YEAST_COURSE, YEAST_GO
from tests.builders import as_matrix, sets_from_matrix, sets_of, short_course, shuffled
from tests.needs import SHARED

FIRST_SEED = 50_000  # no default was chosen on these


def only(sets, genes):
    return genetempo.GeneSets.from_pairs(sets.to_frame().filter(pl.col("gene").is_in(genes.implode())))


def unseen_terms(modules, expression, gene_sets, unseen):
    """Distinct terms under Bonferroni's bar for sets x modules, among the `unseen` genes alone."""
    genes = expression.genes.filter(unseen)
    queries = sets_of({str(n): expression.genes.filter(row & unseen) for n, row in enumerate(modules)})
    tested = (only(gene_sets, genes).sizes >= 5).sum()
    table = genetempo.enrich(queries, gene_sets, sets_of({"unseen": genes})).enrichment.frame
    return table.filter(pl.col("p") < 0.05 / (tested * len(modules)))["term"].n_unique()


def held_out(name, expression, gene_sets):
    values = peers.centred(expression)
    fixed = {"isa2": peers.isa2(values)[0], "pooled k-means": peers.kmeans(values, range(1, 11))}
    rows = []
    for split in range(10):
        seen = np.random.default_rng(FIRST_SEED + split).permutation(len(values)) < len(values) // 2
        known, found = only(gene_sets, expression.genes.filter(seen)), dict(fixed)
        for procedure in ("default", "paper"):
            result = genetempo.ectdisa(expression, known, procedure=procedure)
            significant = result.module_summary.frame["significant"].to_numpy()
            found[f"ectdisa, {procedure}"] = as_matrix(result.modules, expression.genes)[significant]
        rows += [(method, len(m), unseen_terms(m, expression, gene_sets, ~seen)) for method, m in found.items()]
    frame = pl.DataFrame(rows, schema=["method", "modules", "terms"], orient="row")
    print(f"Terms on the unseen half, {name}, 10 splits")
    print(frame.group_by("method", maintain_order=True).agg(pl.mean("modules", "terms"), sd=pl.std("terms")))


def scored(modules, truth, case, method, background=None):
    scores = genetempo.score_modules(modules, truth, background).scores.frame
    return scores.with_columns(case=pl.lit(case), method=pl.lit(method))


def means(rows, *columns):
    return pl.concat(rows).group_by("case", "method", maintain_order=True).agg(pl.mean(*columns))


def simulation():
    rows = []
    for mu, sd in ((1, 0.3), (0, 0.1), (0, 0.3)):
        for seed in range(FIRST_SEED, FIRST_SEED + 30):
            data = genetempo.simulate_modules(mu=mu, sd=sd, seed=seed)
            given, inverted = (data.expression, data.gene_sets), {"allow_inverted": mu == 0}
            clusters = sets_from_matrix(peers.kmeans(data.expression.values, range(1, 11))).to_dict()
            found = {
                "ectdisa": genetempo.ectdisa(*given, **inverted).modules,
                "ectdisa, paper": genetempo.ectdisa(*given, **inverted, procedure="paper").modules,
                "ecisa": genetempo.ecisa(*given, **inverted).modules,
                "tdisa": genetempo.tdisa(data.expression, **inverted).modules,
                "pooled k-means": sets_of(
                    {n: data.expression.genes[[int(g[1:]) for g in c]] for n, c in clusters.items()}
                ),
            }
            for regime, fraction in (("incomplete", 0.3), ("noisy", 0.5)):
                sets = genetempo.simulate_modules(
                    mu=mu, sd=sd, seed=seed, annotation=regime, fraction=fraction
                ).gene_sets
                found[f"ectdisa, {regime}"] = genetempo.ectdisa(data.expression, sets, **inverted).modules
            rows += [scored(m, data.truth, case=f"mu {mu}, sd {sd}", method=method) for method, m in found.items()]
    print("The paper's simulation, 30 data sets a case", means(rows, "modules", "a_score", "c_score", "cell_f1"))


def short_series():
    rows = []
    for walking in (0.0, 0.3):
        for n_times in (5, 8):
            for seed in range(FIRST_SEED, FIRST_SEED + 30):
                expression, truth, sets = short_course(n_times, seed, walking)
                found = {
                    "ectdisa": genetempo.ectdisa(expression, sets).modules,
                    "k-means, k = 10": sets_from_matrix(peers.kmeans(peers.centred(expression), [10])),
                }
                case = f"{n_times} times, {walking:.0%} wander"
                rows += [scored(modules, truth, case, method, expression) for method, modules in found.items()]
    print("Short series, 30 data sets a case", means(rows, "modules", "gene_f1"))


def false_alarms(name, cases):
    alarms = []
    for seed, (expression, sets) in enumerate(cases, FIRST_SEED):
        result = genetempo.ectdisa(expression, shuffled(sets, expression.genes, seed), seed=seed)
        alarms.append(result.module_summary.frame["significant"].any())
    print(f"Shuffled annotations, {name}: {sum(alarms)} of {len(alarms)} runs report a significant module")


if __name__ == "__main__":
    pl.Config(
        tbl_rows=-1, float_precision=3, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True
    ).__enter__()
    yeast = genetempo.read(YEAST_COURSE), genetempo.read(YEAST_GO, kind="gene_sets")
    held_out("yeast", *yeast)
    if (SHARED / "data/influenza").exists():
        go = genetempo.read(SHARED / "data/human_go/go_bp.gmt.gz", kind="gene_sets")
        held_out("influenza subject 1", genetempo.read(SHARED / "data/influenza/subject01_log2.tsv.gz"), go)
    simulation()
    short_series()
    false_alarms("yeast", [yeast] * 40)
    false_alarms("short series", (short_course(5 + seed % 4, seed)[::2] for seed in range(400)))
