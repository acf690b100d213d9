from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import genetempo
from genetempo import InputError, Modules
from tests.builders import course, gene_ids, sets_of
from tests.core.regulation.planted import codes

TIMES = [0, 1, 2, 3, 4, 5] * 2 + [0, 1, 2, 9]
CONDITIONS = ["high"] * 6 + ["low"] * 6 + ["mild"] * 4
IDS = gene_ids(12).to_list()
MODULES = sets_of({"opposite": IDS[:4], "stronger": IDS[4:8], "same": [*IDS[8:], "absent"]})


@pytest.fixture
def expression():
    values = np.random.default_rng(0).normal(0, 0.3, (12, 16))
    values[:4] += np.repeat([1, -1, 0], [6, 6, 4])
    values[4:8] += np.repeat([3, 1, 1], [6, 6, 4])
    return course(values, TIMES, condition=CONDITIONS, virus=["h5"] * 6 + ["h1"] * 10)


def test_welch_on_the_times_that_both_groups_have(expression):
    result = genetempo.module_patterns(expression, MODULES)
    table, means = result.patterns.frame, expression.values[:4].mean(axis=0)
    row = table.filter(module="opposite", a="high", b="mild").row(0, named=True)
    assert (row["t"], row["p"]) == pytest.approx(tuple(stats.ttest_ind(means[:3], means[12:15], equal_var=False)))
    assert table["p_adj"].to_list() == pytest.approx(stats.false_discovery_control(table["p"]))
    flags = table.filter(a="high", b="low").sort("module")["module", "significant", "specific"].rows()
    assert flags == [("opposite", True, True), ("same", False, False), ("stronger", True, False)]
    assert "module_genes_left_out" in codes(result)


def test_any_column_can_name_the_groups(expression):
    table = genetempo.module_patterns(expression, MODULES, by="virus").patterns.frame
    assert table["a", "b", "samples_a", "samples_b"].unique().rows() == [("h5", "h1", 6, 9)]


def test_mirrored_genes_count_with_their_module(expression, tmp_path):
    values = expression.values * np.repeat([-1, 1], [2, 10])[:, None]
    members = pl.DataFrame({"set": "opposite", "name": "", "gene": IDS[:4], "score": [-1.0, -1, 1, 1]})
    genetempo.write(Modules.from_pairs(members), tmp_path / "modules.tsv")
    kinds = [kind.kind for kind in genetempo.module_patterns.inputs[1].kinds]  # as the command reads it
    saved = genetempo.read(tmp_path / "modules.tsv", kinds)
    mirrored = genetempo.module_patterns(replace(expression, values=values), saved)
    plain = genetempo.module_patterns(expression, MODULES).patterns.frame.filter(module="opposite")
    assert mirrored.patterns.frame["p"].to_list() == pytest.approx(plain["p"].to_list())


def test_p_is_calibrated_without_differences():
    expression = course(np.random.default_rng(0).normal(size=(2000, 12)), TIMES[:12], condition=CONDITIONS[:12])
    p = genetempo.module_patterns(expression, sets_of({gene: [gene] for gene in expression.genes})).patterns.frame["p"]
    assert 0.03 < (p < 0.05).mean() < 0.06


@pytest.mark.parametrize(
    ("sheet", "by", "message"),
    [
        ({"condition": ["a"] * 8}, "condition", "column 'condition' has 1"),
        ({"condition": ["a"] * 4 + ["b"] * 4}, "condition", "time points that they share"),
        ({}, "strain", "no column 'strain'"),
    ],
)
def test_refusals_say_what_to_change(sheet, by, message):
    with pytest.raises(InputError, match=message):
        genetempo.module_patterns(course(np.ones((12, 8)), **sheet), MODULES, by=by)
