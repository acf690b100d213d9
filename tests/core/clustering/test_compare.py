from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, hypergeom
from sklearn.metrics import adjusted_rand_score

import genetempo
from genetempo import InputError, Table
from tests.builders import course, gene_ids, sets_from_matrix, sets_of
from tests.core.clustering import naive
from tests.core.clustering.courses import walks

TIMES = np.arange(0.0, 49, 3)


def partition(labels):
    return sets_from_matrix(labels == np.unique(labels)[:, None])


def clustered(expression):
    return genetempo.ihc(expression, correlation="pearson", resamples=0, test=False).modules


def waves(delay=0, times=TIMES):
    """Genes 0 to 59 peak early, and 60 to 99 late."""
    peaks = np.repeat([12, 33], [60, 40])[:, None] + delay
    noise = np.random.default_rng(delay).normal(0, 0.05, (100, len(times)))
    return course(np.exp(-(((times - peaks) / 6) ** 2)) + noise, times)


def read_back(modules, folder):
    genetempo.write(modules, folder / "modules.tsv")
    return genetempo.read(folder / "modules.tsv", kind="modules")


@given(st.integers(0, 1000), st.integers(2, 60), st.integers(2, 60))
def test_partitions_get_the_adjusted_rand_index(seed, first, second):
    labels = np.random.default_rng(seed).integers([[first], [second]], size=(2, 40))
    found = genetempo.compare_modules([partition(one) for one in labels]).agreement.frame
    assert found["adjusted_rand"][0] == pytest.approx(adjusted_rand_score(*labels))


def test_overlapping_sets_get_the_omega_index_and_fishers_test():
    rng = np.random.default_rng(0)
    first = rng.random((6, 150)) < 0.2
    second = (first ^ (rng.random(first.shape) < 0.1))[:5]
    sides, everyone = [sets_from_matrix(first), sets_from_matrix(second)], sets_of({"all": gene_ids(150)})
    result = genetempo.compare_modules(sides, background=everyone, names=["x", "y"])
    totals, shared = result.agreement.frame.row(0, named=True), first.astype(int) @ second.T
    sizes = first.sum(axis=1)[:, None], second.sum(axis=1)
    assert (totals["a"], totals["b"]) == ("x", "y")
    assert totals["adjusted_rand"] == pytest.approx(naive.omega(first, second))
    jaccard = shared / (sizes[0] + sizes[1] - shared)
    assert totals["best_jaccard_b"] == pytest.approx(np.average(jaccard.max(axis=0), weights=sizes[1]))
    p, listed = hypergeom.sf(shared - 1, 150, *sizes).ravel(), result.overlaps.frame.sort("module_a", "module_b")
    assert listed["p"].to_numpy() == pytest.approx(p[shared.ravel() > 0])
    assert listed["p_adj"].to_numpy() == pytest.approx(false_discovery_control(p)[shared.ravel() > 0])
    mutual = result.matches.frame.filter("mutual")
    assert sorted(mutual["module_a"]) == sorted(mutual.filter("significant")["module_b"]) == sides[1].ids.to_list()
    assert "no_background" in [note.code for note in genetempo.compare_modules(sides).notes]


def test_subjects_are_compared_over_the_genes_that_both_measured(tmp_path):
    first = clustered(course(walks(0)).take_genes(np.arange(150)))
    second = clustered(course(walks(1)).take_genes(np.arange(50, 200)))
    result = genetempo.compare_modules([first, second, first])
    assert result.agreement.frame["genes"].to_list() == [100, 150, 100]
    assert not result.overlaps.frame.filter(a="1", b="2")["significant"].any()
    classes = result.shared_genes.frame.filter(a="1", b="2")
    medium = [set(m.genes[m.members[((m.sizes > 10) & (m.sizes < 100))[m.owners]]]) for m in (first, second)]
    assert classes["genes_a"].sum() == 150
    assert classes["share_of_b"][2] == pytest.approx(len(medium[0] & medium[1]) / len(medium[1]))
    again = genetempo.compare_modules([read_back(modules, tmp_path) for modules in (first, second, first)])
    assert again.agreement.frame.equals(result.agreement.frame)
    assert again.overlaps.frame.equals(result.overlaps.frame)


def test_a_delay_is_found_across_sampling_times_and_after_reading_back(tmp_path):
    courses = [waves(), waves(4, np.arange(0.0, 51, 2))]
    found = [clustered(expression) for expression in courses]
    matches = genetempo.compare_modules(found).matches.frame
    assert matches["lag"].to_list() == pytest.approx([4, 4], abs=0.6)
    assert (matches["lagged_correlation"] > matches["shape_correlation"] + 0.1).all()
    bare = [read_back(modules, tmp_path) for modules in found]
    assert genetempo.compare_modules(bare).matches.frame["lag"].count() == 0
    assert genetempo.compare_modules(bare, expression=courses).matches.frame["lag"].equals(matches["lag"])


def test_species_are_compared_through_one_to_one_orthologs():
    human = clustered(waves())
    mouse = replace(human, genes="m" + human.genes)
    orthologs = pl.DataFrame({"human": [*human.genes, "g00000"], "mouse": [*mouse.genes, "paralog"]})
    result = genetempo.compare_modules([mouse, human], id_map=Table(orthologs))
    assert result.agreement.frame.select("genes", "adjusted_rand").row(0) == (99, 1)
    assert result.matches.frame["lag"].to_list() == [0, 0]
    with pytest.raises(InputError, match="id_map"):
        genetempo.compare_modules([mouse, human])


def test_modules_of_one_shape_are_told_apart_by_their_enrichment():
    ids = gene_ids(100)
    modules = sets_of({"a": ids[:30], "a again": ids[:25], "b": ids[30:60], "late": ids[60:]})
    terms = sets_of({f"term{n}": ids[5 * n : 5 * n + 5] for n in range(20)})
    alike = genetempo.compare_modules([modules], terms, [waves()]).alike.frame
    expected = [("a", "a again", False), ("a", "b", True), ("a again", "b", True)]
    assert sorted(alike.select("module_a", "module_b", "distinct").rows()) == expected


def test_temporal_modules_and_empty_results_can_be_compared(tmp_path):
    data = genetempo.simulate_modules()
    emptied = "ids", "names", "members", "scores", "profiles", "active"
    none = replace(data.truth, **{name: getattr(data.truth, name)[:0] for name in emptied}, offsets=np.zeros(1))
    sides = [data.truth, read_back(data.truth, tmp_path), none]
    result = genetempo.compare_modules(sides, data.gene_sets, [data.expression])
    assert result.agreement.frame["adjusted_rand"].to_list() == [1, None, None]
    assert result.matches.frame["jaccard"].to_list() == [1] * 5
    assert {note.code for note in result.notes if note.caution} == {"agreement", "empty_results", "no_background"}


@pytest.mark.parametrize(
    ("results", "more"),
    [(1, {}), (2, {"names": ["a"]}), (2, {"names": ["a", "a"]}), (3, {"expression": [waves()] * 2})],
)
def test_counts_that_do_not_fit_are_refused(results, more):
    with pytest.raises(InputError, match="Give"):
        genetempo.compare_modules([partition(np.arange(9) % 2)] * results, **more)
