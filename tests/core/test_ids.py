import numpy as np
import polars as pl
import pytest

from genetempo.core.ids import first_rows, match_ids, numbered


@pytest.mark.parametrize(("size", "distinct"), [(0, 1), (1, 1), (1000, 7), (200_000, 10**6)])
def test_keys_are_numbered_as_a_dictionary_would(size, distinct):
    keys = [f"gene{key}" if key else None for key in np.random.default_rng(0).integers(distinct, size=size)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    rows, found = numbered(first_rows(pl.Series(keys, dtype=pl.String)))
    assert [keys[row] for row in rows] == list(numbers)
    assert found.tolist() == [numbers[key] for key in keys]


def test_an_exact_match_comes_before_one_without_the_version():
    reference = pl.Series(["FOS", "ENSG00000000001.1", "ENSG00000000001.2", "FOS"])
    ids = pl.Series(["ENSG00000000001.2", "ENSG00000000001", "FOS", "fos", "fos"])
    assert match_ids(ids, reference).tolist() == [2, 1, 0, -1, -1]
