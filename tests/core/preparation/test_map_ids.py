from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from genetempo import InputError, Table, map_ids
from tests.core.preparation.courses import course

DATA = course([[1, 9], [4, 4], [6, np.nan], [7, 7], [8, 8]])
ID_MAP = Table(pl.DataFrame({"symbol": ["A", "B", " A", "C", "D", "B", "---"], "id": [f"g{i}" for i in "0123314"]}))


def test_a_table_renames_and_reports():
    result = map_ids(DATA, ID_MAP)
    assert result.expression.genes.to_list() == ["A", "B", "g3", "g4"]
    assert result.mapping.frame["status"].to_list() == ["mapped"] * 3 + ["ambiguous", "unmapped"]
    assert result.notes[0].message.startswith("3 of 5 ids (60.0%) were mapped.")
    assert (result.params["from_column"], result.params["to_column"]) == ("id", "symbol")
    assert map_ids(DATA, ID_MAP, unmapped="drop").expression.genes.to_list() == ["A", "B"]


@pytest.mark.parametrize(
    ("scale", "combine", "expected"),
    [("counts", None, [7, 9]), ("log", None, [6, np.nan]), ("log_ratio", None, [3.5, 9]), ("log", "max", [6, 9])],
)
def test_rows_with_one_new_id_are_combined_as_their_scale_asks(scale, combine, expected):
    result = map_ids(replace(DATA, scale=scale), ID_MAP, combine=combine)
    np.testing.assert_array_equal(result.expression.values, [expected, [4, 4], [7, 7], [8, 8]])


def test_the_files_own_names_serve_without_a_table():
    named = replace(DATA, gene_info=pl.DataFrame({"gene_name": ["X", "", "Y", None, "Z"]}))
    assert map_ids(named).expression.genes.to_list() == ["X", "g1", "Y", "g3", "Z"]


def test_ensembl_versions_are_ignored_and_numbers_become_text():
    versioned = replace(course([[1]]), genes=pl.Series(["ENSG00000185745.10"]))
    table = Table(pl.DataFrame({"ensembl": ["ENSG00000185745"], "entrez": [3434]}))
    assert map_ids(versioned, table).expression.genes.to_list() == ["3434"]


@pytest.mark.parametrize(
    ("id_map", "params", "message"),
    [
        (None, {}, "Give map_ids an id_map"),
        (ID_MAP, {"to_column": "name"}, "no column 'name'"),
        (ID_MAP, {"combine": "sum"}, "Logs cannot be summed"),
        (ID_MAP, {"from_column": "symbol"}, "None of the 5 genes"),
        (Table(ID_MAP.frame.select("id")), {}, "needs two columns"),
    ],
)
def test_refusals(id_map, params, message):
    with pytest.raises(InputError, match=message):
        map_ids(DATA, id_map, **params)
