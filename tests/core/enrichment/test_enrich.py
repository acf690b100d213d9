import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, fisher_exact

import genetempo
from genetempo import InputError, Ontology
from genetempo.core.enrichment.hypergeometric import evidence, log_factorials
from tests.builders import course, gene_ids, sets_from_matrix, sets_of

IDS = gene_ids(400)


def exact_evidence(overlap, set_size, module_size, universe):
    ways = sum(
        math.comb(set_size, k) * math.comb(universe - set_size, module_size - k)
        for k in range(overlap, module_size + 1)
    )
    p = Fraction(ways, math.comb(universe, module_size))
    return math.log10(p.denominator) - math.log10(p.numerator)


@given(st.data())
def test_tails_equal_exact_arithmetic(data):
    universe = data.draw(st.integers(1, 600))
    set_size, module_size = data.draw(st.integers(0, universe)), data.draw(st.integers(0, universe))
    overlap = data.draw(st.integers(max(0, set_size + module_size - universe), min(set_size, module_size)))
    expected = exact_evidence(overlap, set_size, module_size, universe)
    assert evidence(overlap, set_size, module_size, log_factorials(universe)) == pytest.approx(expected, abs=1e-9)


def test_p_far_below_the_smallest_float():
    assert evidence(480, 500, 500, log_factorials(20_000)) == pytest.approx(exact_evidence(480, 500, 500, 20_000))


@pytest.mark.parametrize("adjust", ["all", "per_module"])
def test_the_table_equals_scipy_after_cutting_to_the_background(adjust):
    rng = np.random.default_rng(0)
    sets, modules = rng.random((30, 400)) < 0.1, rng.random((6, 400)) < 0.15
    modules[:3] |= sets[:3] & (rng.random((3, 400)) < 0.5)
    measured = course(np.ones((300, 2)))
    result = genetempo.enrich(sets_from_matrix(modules, "m"), sets_from_matrix(sets), measured, max_p=1, adjust=adjust)

    sets, modules = sets[:, :300], modules[:, :300]
    tables = [[[[sum(m & s), sum(m & ~s)], [sum(~m & s), sum(~m & ~s)]] for s in sets] for m in modules]
    p = np.array([[fisher_exact(table, alternative="greater").pvalue for table in row] for row in tables])
    p_adj = false_discovery_control(p, axis=1 if adjust == "per_module" else None).reshape(p.shape)
    frame = result.enrichment.frame
    assert len(frame) == ((modules.astype(int) @ sets.T) > 0).sum()
    for row in frame.iter_rows(named=True):
        m, s = int(row["module"][1:]), int(row["term"][3:])
        assert (row["p"], row["p_adj"]) == pytest.approx((p[m, s], p_adj[m, s]))
        assert row["genes"].split(";") == list(IDS[:300].filter(modules[m] & sets[s]))
        assert (row["module_size"], row["term_size"], row["background"]) == (modules[m].sum(), sets[s].sum(), 300)
        assert row["fold"] == pytest.approx(sets[s][modules[m]].mean() / sets[s].mean())
    assert {"genes_outside_background", "enrichment_background"} <= {note.code for note in result.notes}


def test_listing_fewer_rows_keeps_the_significant_ones_exact(yeast, yeast_go):
    modules = genetempo.tdisa(yeast).modules
    usual, full = (genetempo.enrich(modules, yeast_go, max_p=p).enrichment.frame for p in (0.05, 1))
    assert len(usual) < len(full)
    assert usual.filter(pl.col("p_adj") <= 0.05).equals(full.filter(pl.col("p_adj") <= 0.05))


def test_random_modules_are_rarely_enriched(yeast, yeast_go):
    rng, alarms, small = np.random.default_rng(0), 0, []
    for _ in range(100):
        modules = sets_of({str(n): rng.choice(yeast.genes.to_numpy(), 150, replace=False) for n in range(10)})
        frame = genetempo.enrich(modules, yeast_go, yeast).enrichment.frame
        alarms += (frame["p_adj"] <= 0.05).any()
        small.append(len(frame) / (10 * 3239))
    assert alarms <= 10
    assert 0.01 < np.mean(small) <= 0.05  # the test is discrete, so a little conservative


def test_without_a_background_the_result_says_so_first():
    result = genetempo.enrich(sets_of({"list": IDS[:10]}), sets_of({"a": IDS[:20], "b": IDS[10:100]}))
    assert result.notes[0].code == "no_background"
    assert result.enrichment.frame["background"].to_list() == [100]


def test_tuned_modules_bring_their_background_and_a_warning():
    data = genetempo.simulate_modules()
    result = genetempo.enrich(genetempo.ectdisa(data.expression, data.gene_sets).modules, data.gene_sets)
    assert set(result.enrichment.frame["background"]) == {1000}
    assert result.notes[0].code == "modules_were_tuned"


def test_ensembl_versions_are_ignored_and_copies_count_once():
    bare = [f"ENSG{n:011}" for n in range(40)]
    background = sets_of({"measured": [f"{gene}.7" for gene in bare] + [f"{bare[0]}.7_PAR_Y"]})
    sets = sets_of({"term": [*bare[:8], f"{bare[1]}.2"]})
    row = genetempo.enrich(sets_of({"list": bare[:6]}), sets, background).enrichment.frame.row(0, named=True)
    assert (row["overlap"], row["term_size"], row["background"]) == (6, 8, 41)


def test_a_difference_of_case_is_pointed_out():
    with pytest.raises(InputError, match="letter case"):
        genetempo.enrich(sets_of({"list": IDS[:9]}), sets_of({"a": IDS.str.to_uppercase()}), sets_of({"all": IDS}))


def ontology(*links):
    return Ontology(pl.DataFrame(links, schema=["term", "name", "parent", "relation"], orient="row"))


def test_annotations_rise_along_is_a_and_part_of_only():
    terms = ontology(
        ("a", "A", "top", "is_a"),
        ("b", "B", "a", "part_of"),
        ("c", "C", "top", "regulates"),
        ("old", None, "b", "alt_id"),
    )
    sets = sets_of({"a": IDS[:3], "old": IDS[3:6], "c": IDS[6:12]})
    frame = genetempo.enrich(sets_of({"list": IDS[:6]}), sets, sets_of({"all": IDS}), terms).enrichment.frame
    assert sorted(frame.select("term", "term_size").rows()) == [("a", 6), ("top", 6)]


def test_a_cycle_in_the_ontology_is_named():
    with pytest.raises(InputError, match="own ancestors"):
        ontology(("a", None, "b", "is_a"), ("b", None, "a", "is_a")).ancestors()
