import pytest

from genetempo import InputError, select_samples
from tests.core.preparation.courses import course

DATA = course(
    [[0, 1, 2, 3]], time=[-24, 0, 1 / 3, None], condition=["wt", "mut", "a,b", None], dose=["10", "2", None, "5"]
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["condition=wt,mut"], [0, 1]),
        (["condition != wt"], [1, 2, 3]),
        (["condition=a,b"], [2]),
        (["condition="], [3]),
        (["time>=0"], [1, 2]),
        (["time==0.333333, -24"], [0, 2]),
        (["dose>4"], [0, 3]),
        (["dose<6", "time!="], [1]),
        (["sample!=s0,s3"], [1, 2]),
    ],
)
def test_clauses(where, kept):
    chosen = select_samples(DATA, where=where).expression
    assert (chosen.values[0].tolist(), chosen.samples["sample"].to_list()) == (kept, [f"s{i}" for i in kept])


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (["print(1)"], "not a clause"),
        (["genotype=wt"], "no column 'genotype'"),
        (["condition=wt,mutt"], "No sample has the condition 'mutt'"),
        (["condition>1"], "compares numbers"),
        (["time>2h"], "without a unit"),
        (["condition=wt", "condition=mut"], "No sample meets"),
    ],
)
def test_refusals(where, message):
    with pytest.raises(InputError, match=message):
        select_samples.validate({"expression": DATA.description}, {"where": where})
