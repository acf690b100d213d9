import io
from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest

import genetempo
from genetempo import InputError, Network, Ontology, Table
from genetempo.core.kinds import archive
from tests.builders import course, sets_of


def examples():
    edges = pl.DataFrame({"source": ["a"], "target": ["b"], "weight": [0.5], "directed": [True], "sign": [-1]})
    return [
        *genetempo.simulate_modules(n_genes=100).outputs.values(),
        course(np.array([[1, np.nan]]), condition=["é", None], batch=["x", "y"]),
        Network(pl.DataFrame({"node": ["a", "b", "alone"]}), edges),
        Ontology(pl.DataFrame({"term": ["a"], "name": ["A"], "parent": ["b"], "relation": ["is_a"]})),
        Table(edges),
        Table(edges.clear()),
    ]


def packed(data):
    file = io.BytesIO()
    archive.pack(data, file)
    return file


@pytest.mark.parametrize("data", examples(), ids=repr)
def test_every_field_survives_and_the_digest_with_it(data):
    back = archive.unpack(packed(data))
    assert type(back) is type(data)
    for field in fields(data):
        before, after = getattr(data, field.name), getattr(back, field.name)
        if isinstance(before, np.ndarray):
            np.testing.assert_array_equal(after, before, strict=True)
        else:
            assert after.equals(before) if isinstance(before, pl.DataFrame | pl.Series) else after == before
    assert archive.digest(back) == archive.digest(data)


def test_the_digest_ignores_how_a_frame_is_chunked():
    frame = pl.DataFrame({"gene": [f"g{n % 7}" for n in range(1000)], "value": np.arange(1000.0)})
    assert archive.digest(Table(pl.concat([frame[:300], frame[300:]], rechunk=False))) == archive.digest(Table(frame))


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archive, "FORMAT_VERSION", archive.FORMAT_VERSION + 1)
        file = packed(examples()[0])
    with pytest.raises(InputError, match="newer"):
        archive.unpack(file)


def test_kinds_cannot_be_changed():
    expression = course(np.ones((2, 2)))
    with pytest.raises(ValueError, match="read-only"):
        expression.values[0, 0] = 2
    with pytest.raises(AttributeError):
        expression.scale = "log"


def test_a_kind_does_not_follow_the_array_it_was_made_from():
    expression = course(values := np.ones((2, 2)))
    values[0, 0] = 2
    assert (expression.values == 1).all()
    assert np.shares_memory(replace(expression, scale="linear").values, expression.values)


def test_pairs_keep_their_order_and_first_score_and_name():
    pairs = {"set": list("babab"), "name": [None, "A", "B", "other", None], "gene": list("yxyyz"), "score": range(5)}
    modules = genetempo.Modules.from_pairs(pl.DataFrame(pairs))
    assert modules.to_frame().rows() == [("b", "y", 0), ("b", "z", 4), ("a", "x", 1), ("a", "y", 3)]
    assert modules.names.to_list() == ["B", "A"]


@pytest.mark.parametrize(
    "change", [{"members": [0, 5]}, {"members": [-1, 0]}, {"offsets": [0, 3]}, {"offsets": [1, 2]}]
)
def test_sets_that_would_send_a_kernel_out_of_bounds_cannot_be_built(change):
    with pytest.raises(InputError):
        replace(sets_of({"a": ["x", "y"]}), **change)
