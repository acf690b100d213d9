import pickle
import threading
import time
from typing import Annotated

import numpy as np
import polars as pl
import pytest
from pydantic import Field
from threadpoolctl import threadpool_info, threadpool_limits

import genetempo
from genetempo import Expression, InputError, Table
from genetempo.core import catalogue
from genetempo.core.algorithm import algorithm
from genetempo.core.journal import note
from genetempo.core.sharded import Sharded, blocks, concatenate, run_plan
from tests.builders import course, sets_of


@algorithm(version=1)
def share_of_total(
    courses: list[Expression], *, step: Annotated[int, Field(ge=1, description="Rows in a part.")] = 2
) -> Sharded[Table]:
    """Two stages: add everything up, then divide by the sum."""
    values = np.concatenate([expression.values.ravel() for expression in courses])
    note("joined", "The courses were joined.")

    def divide(state):
        return Sharded(
            blocks(len(values), step),
            lambda rows: {"share": values[rows] / state["sum"].sum()},
            lambda parts: Table(pl.DataFrame(concatenate(parts))),
        )

    return Sharded(
        blocks(len(values), step), lambda rows: {"sum": values[rows].sum(keepdims=True)}, concatenate, divide
    )


COURSES = [course(np.array([[1.0, 2.0]])), course(np.array([[3.0, 4.0, 10.0]]))]


@pytest.mark.parametrize(("threads", "step"), [(1, 1), (3, 1), (2, 4)])
def test_stages_run_in_order_with_rising_progress(threads, step):
    seen = []
    result = share_of_total.run({"courses": COURSES}, {"step": step}, threads=threads, report=seen.append)
    assert result.table.frame["share"].to_list() == [0.05, 0.1, 0.15, 0.2, 0.5]
    assert [entry.code for entry in result.notes] == ["joined"]
    fractions = [progress.fraction for progress in seen]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


def test_parts_run_side_by_side_but_only_a_little_ahead_of_the_merge():
    started, pair = [], threading.Barrier(2, timeout=30)

    def run(part):
        started.append(part)
        if part < 2:
            pair.wait()
        return {"part": np.array([part])}

    def merge(parts):
        next(parts)
        time.sleep(0.05)
        return len(started)

    assert run_plan(Sharded(range(1000), run, merge), threads=2) <= 8


def test_blas_has_one_thread_during_a_call_and_its_own_again_after():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    share_of_total(COURSES)
    during = []
    with threadpool_limits(2):
        share_of_total.run(
            {"courses": COURSES}, {}, report=lambda _: during.append((share_of_total(COURSES), threads()))
        )
        assert threads() == {2}
    assert all(seen == {1} for _, seen in during)


def test_a_failing_part_stops_the_plan():
    with pytest.raises(ZeroDivisionError):
        run_plan(Sharded(range(100), lambda part: {"x": np.array([1 // (part - 3)])}, concatenate), threads=2)


@pytest.mark.parametrize(
    ("inputs", "params", "code", "mention"),
    [
        ((), {}, "missing_input", "courses"),
        ((COURSES[0],), {}, "wrong_kind", "a list"),
        (([sets_of({"a": ["g"]})],), {}, "wrong_kind", "expression, not gene_sets"),
        (([np.ones((2, 2))],), {}, "wrong_kind", "genetempo.read"),
        ((COURSES,), {"step": 0}, "invalid_parameter", "step"),
        ((COURSES,), {"steps": 2}, "invalid_parameter", "It has: step"),
    ],
)
def test_a_wrong_call_says_what_to_change(inputs, params, code, mention):
    with pytest.raises(InputError, match=mention) as refusal:
        share_of_total(*inputs, **params)
    assert refusal.value.code == code


def test_a_result_can_come_back_from_a_process_pool():
    result = genetempo.simulate_modules()
    assert pickle.loads(pickle.dumps(result)).provenance == result.provenance


def test_provenance_identifies_the_request_and_the_result():
    one, same, other = (genetempo.simulate_modules(seed=seed).provenance for seed in (1, 1, 2))
    assert one.outputs == same.outputs != other.outputs
    assert (one.algorithm, one.seed, one.params["n_genes"]) == ("simulate_modules", 1, 1000)
    assert one.versions["numpy"] == np.__version__
    assert "Meng" in one.citations[0]


@pytest.mark.parametrize("name", catalogue.CATALOGUE)
def test_every_algorithm_is_declared_in_full(name):
    declared = getattr(genetempo, name)
    assert declared.name == name
    assert declared.summary.endswith(".")
    assert all(field.description for field in declared.params.model_fields.values())
    assert not {"out", "samples", "option", "server", "crate", "threads"} & set(declared.params.model_fields)
    outputs = {port.name for port in declared.outputs}
    if "modules" in outputs:
        assert {"module_summary", "enrichment"} <= outputs
        assert "gene_sets" in [port.name for port in declared.inputs]


def test_a_refusal_comes_back_whole_from_another_process():
    copy = pickle.loads(pickle.dumps(InputError("bad_cell", "Line 3 is wrong.", lines=[3], pointer="/file")))
    assert (copy.code, str(copy), copy.lines, copy.pointer) == ("bad_cell", "Line 3 is wrong.", [3], "/file")
