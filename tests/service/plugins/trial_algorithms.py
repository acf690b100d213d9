"""Algorithms that exercise the queue."""

import os
import signal
import time
from pathlib import Path
from typing import Literal, NamedTuple

import numba
import numpy as np
import polars as pl

from genetempo import Expression, InputError, Modules, Table
from genetempo.core.algorithm import Cost, algorithm
from genetempo.core.journal import note
from genetempo.core.sharded import Sharded, concatenate


@numba.njit(nogil=True)
def spin(value):
    while value > 0:
        value = 1 + np.sin(value) ** 2
    return value


def announce(folder):
    """Tell the test which process is at work, by a file that holds its id."""
    (Path(folder) / f"{time.time_ns()}.{os.getpid()}").touch()


def wait_for_go(folder):
    while not (Path(folder) / "go").exists():
        time.sleep(0.01)


@algorithm(version=1)
def misbehave(
    expression: Expression | None = None,
    *,
    how: Literal["wait", "nap", "spin", "die", "hoard", "refuse", "bug", "print"],
    folder: str,
) -> Table:
    """Go wrong in a chosen way, or else report which process finished."""
    if how == "spin":
        spin(0.0)  # compile first, so that the test acts while the kernel runs
    announce(folder)
    if how == "wait":
        wait_for_go(folder)
    elif how == "nap":
        time.sleep(0.7)
    elif how == "spin":
        spin(1.0)
    elif how == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    elif how == "hoard":
        hoard = np.ones(150_000_000)
        time.sleep(hoard.size)
    elif how == "refuse":
        raise InputError("not_today", "Ask again tomorrow.")
    elif how == "bug":
        raise KeyError("/a/secret/path")
    elif how == "print":
        print("chatter", flush=True)
    return Table(pl.DataFrame({"pid": [os.getpid()]}))


@algorithm(version=1)
def squares(*, parts: int, folder: str | None = None) -> Sharded[Table]:
    """Square some numbers, then divide by their sum. With a folder, the second stage waits for a go."""
    note("planned", "Planned.")

    def divide(state):
        def run(part):
            if folder:
                announce(folder)
                wait_for_go(folder)
            return {"share": state["square"][[part]] / state["square"].sum()}

        return Sharded(
            range(parts),
            run,
            lambda shares: Table(pl.DataFrame({"share": [s["share"][0] for s in shares]})),
            label="dividing",
        )

    def merge(results):
        note("merged", "Merged.")
        return concatenate(results) if parts else {}

    return Sharded(range(parts), lambda part: {"square": np.array([(part + 1.0) ** 2])}, merge, then=divide)


@algorithm(version=1)
def count_genes(courses: list[Expression]) -> Table:
    """Take a list input."""
    return Table(pl.DataFrame({"genes": [len(course.genes) for course in courses]}))


@algorithm(version=1, cost=lambda request: Cost(request.seconds, 0))
def forecast(*, seconds: float) -> Table:
    """Claim to take a while."""
    return Table(pl.DataFrame({"seconds": [seconds]}))


@algorithm(version=1)
def many_members(*, count: int) -> Modules:
    """Need many rows in the database."""
    return Modules.from_pairs(pl.select(set=pl.lit("m"), name=pl.lit("many"), gene=pl.int_range(count).cast(pl.String)))


class Mean(NamedTuple):
    mean: Table | None


@algorithm(version=1)
def mean_of(expression: Expression, *, refuse_over: float = 1e9, omit_over: float = 1e9) -> Mean:
    """The mean of all values, unless it is too high."""
    if (mean := float(expression.values.mean())) > refuse_over:
        raise InputError("too_high", "The mean is too high.")
    return Mean(None if mean > omit_over else Table(pl.DataFrame({"mean": [mean]})))


@algorithm(version=1)
def gather(tables: list[Table], *, names: list[str] | None = None) -> Table:
    """Stack tables, each under its name."""
    return Table(pl.concat([table.frame for table in tables]).with_columns(name=pl.Series(names)))
