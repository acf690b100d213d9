"""Time work in this process."""

import statistics
import time

import numpy as np
from threadpoolctl import threadpool_limits


def median_seconds(work, repeats=3, clock=time.perf_counter):
    """After one call that is not counted."""
    seconds = []
    for _ in range(repeats + 1):
        started = clock()
        work()
        seconds.append(clock() - started)
    return statistics.median(seconds[1:])


def cpu_seconds(work, repeats=3):
    """As `median_seconds`, in this process's CPU time, which other programs hardly move."""
    return median_seconds(work, repeats, time.process_time)


def calibration_product():
    """The CPU time of one 2000 x 2000 float64 product on one thread: a unit that carries over between machines."""
    matrix = np.random.default_rng(0).random((2000, 2000))
    with threadpool_limits(1):
        return cpu_seconds(lambda: matrix @ matrix, 5)
