from itertools import combinations

import numpy as np
import polars as pl
import pytest

import genetempo
from genetempo import InputError, Ontology
from genetempo.core.enrichment.propagate import propagate
from tests.builders import gene_ids, sets_of
from tests.core.clustering import naive
from tests.needs import shared

GENES = gene_ids(60).to_list()
MODULES = {"big": GENES[:20], "small": GENES[15:20], "one": GENES[40:41], "other": GENES[41:42], "unknown": ["x", "y"]}


@pytest.fixture(scope="module")
def two_branches():
    """An ontology, and each branch's terms of each gene."""
    rng, links, terms_of = np.random.default_rng(0), [], {}
    for branch, annotated in (("A", GENES), ("B", GENES[::2])):
        links += [(f"{branch}{t}", None, f"{branch}{p}", "is_a") for t in range(1, 40) for p in {t // 2, t // 3}]
        terms_of[f"{branch}0"] = {
            g: {f"{branch}{t}" for t in rng.integers(20, 40, rng.integers(1, 4))} for g in annotated
        }
    links.append(("A39", None, "A38", "regulates"))
    pairs = [(term, None, gene) for one in terms_of.values() for gene, terms in one.items() for term in sorted(terms)]
    direct = genetempo.GeneSets.from_pairs(pl.DataFrame(pairs, ["set", "name", "gene"], orient="row"))
    return direct, Ontology(pl.DataFrame(links, ["term", "name", "parent", "relation"], orient="row")), terms_of


def test_each_branch_matches_the_definition(two_branches):
    direct, ontology, terms_of = two_branches
    result = genetempo.semantic_similarity(sets_of(MODULES), direct, ontology)
    ancestors = {term: above | {term} for term, above in ontology.ancestors().items()}
    for branch, terms in terms_of.items():
        score, found = naive.resnik(terms, ancestors), result.similarity.frame.filter(branch=branch)
        expected = [
            np.mean([score(*pair) for pair in combinations(set(genes) & set(terms), 2)])
            for genes in (GENES[:20], GENES[15:20], GENES[:20] + GENES[40:42])
        ]
        assert found["similarity"].to_list() == pytest.approx([*expected[:2], None, None, None])
        assert found["baseline"][0] == pytest.approx(expected[2])
    singles = result.class_similarity.frame.filter(branch="A0", size_class="SGM")["similarity"][0]
    assert singles == pytest.approx(naive.resnik(terms_of["A0"], ancestors)(*GENES[40:42]))


def test_a_propagated_annotation_gives_the_same(two_branches):
    direct, ontology, _ = two_branches
    plain, propagated = (
        genetempo.semantic_similarity(sets_of(MODULES), sets, ontology)
        for sets in (direct, propagate(direct, ontology))
    )
    assert (plain.params["most_specific"], propagated.params["most_specific"]) == (False, True)
    assert propagated.similarity.frame["similarity"].to_list() == pytest.approx(
        plain.similarity.frame["similarity"].to_list()
    )


def test_a_sample_of_pairs_is_close_to_all_of_them(two_branches):
    whole, sampled = (
        genetempo.semantic_similarity(sets_of({"all": GENES}), *two_branches[:2], max_pairs=most).similarity.frame
        for most in (2000, 400)
    )
    assert (whole["pairs"][0], sampled["pairs"][0]) == (1770, 400)
    assert sampled["similarity"][0] == pytest.approx(whole["similarity"][0], abs=3 * whole["sd"][0] / 20)


def test_sets_that_are_no_terms_are_refused(two_branches):
    with pytest.raises(InputError, match="ontology"):
        genetempo.semantic_similarity(sets_of(MODULES), sets_of({"pathway": GENES}), two_branches[1])


def test_human_genes_score_as_in_gosemsim():
    """GOSemSim 2.24's Resnik and BMA, given the same ancestors and information content."""
    expected = {"IFIT1 IFIT3": 0.24, "STAT1 IRF7": 0.28, "RPL3 RPS6": 0.121, "TP53 ACTB": 0.211, "CDK1 OAS1": 0.135}
    direct = genetempo.read(shared("data/human_go/go_bp_direct.tsv.gz"), kind="gene_sets")
    ontology = genetempo.read(shared("data/human_go/go_bp_edges.tsv.gz"), kind="ontology")
    found = genetempo.semantic_similarity(sets_of({pair: pair.split() for pair in expected}), direct, ontology)
    assert found.similarity.frame["similarity"].to_list() == pytest.approx(list(expected.values()), abs=5e-4)
