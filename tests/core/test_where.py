import polars as pl
import pytest

from genetempo import InputError
from genetempo.core.where import filter_rows

FRAME = pl.DataFrame(
    {"n": [1, 2, 3], "p": [0.01, float("nan"), None], "ok": [True, False, None], "name": ["a,b", "a", "b"]}
)


@pytest.mark.parametrize(
    ("clauses", "rows"),
    [
        (["n=1,3"], [1, 3]),
        (["n >= 2", "n != 3"], [2]),
        (["p>0"], [1]),
        (["p="], [3]),
        (["ok=True"], [1]),
        (["ok!=false"], [1, 3]),
        (["name=a,b"], [1]),
        (["name=b,a"], [2, 3]),
        (["name=c"], []),
    ],
)
def test_clauses_pick_rows(clauses, rows):
    assert filter_rows(FRAME, clauses)["n"].to_list() == rows


@pytest.mark.parametrize(
    ("clause", "mention"),
    [("n", "not a clause"), ("x=1", "'name'"), ("n=one", "number"), ("name>1", "'a,b'"), ("ok=1", "true or")],
)
def test_a_wrong_clause_is_refused(clause, mention):
    with pytest.raises(InputError, match=mention):
        filter_rows(FRAME, [clause])
