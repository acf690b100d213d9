"""Every algorithm through the library, the command and REST, at 0.1, 1 and 10 times the usual size.

Each gets all cores. The library's time is that of a call with warm kernels. The command's runs from starting Python to
having written the tables and the report. REST's runs from submitting to a waiting request's answer.
Memory is the peak of the largest process.
"""

import argparse
import json
import shutil
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import genetempo
from benchmarks import saved
from benchmarks.meter import command, heading, in_service, row
from benchmarks.requests import REQUESTS
from genetempo.core.catalogue import CATALOGUE
from genetempo.core.kinds import each_input
from genetempo.core.sharded import available_threads
from tests.service.servers import GENETEMPO, Postgres, Stack

WARMING = 0.1


def measure(stack, folder, name, scale, most_seconds):
    inputs, params = REQUESTS[name](scale)
    try:
        forecast = getattr(genetempo, name).validate(each_input(inputs, lambda data: data.description), params)[1]
    except genetempo.InputError as refusal:
        return [f"refused: {refusal.code}", "", "", "", ""]
    told = f"{forecast.seconds:.2g} s" if forecast.seconds else "none"
    if (forecast.seconds or 0) > most_seconds:
        return [told, "not run", "", "", ""]
    files = saved.save(folder / str(scale), name, inputs, params)
    del inputs
    library, printed = command(*saved.IN_LIBRARY, folder / str(WARMING), folder / str(scale))
    library = library._replace(seconds=json.loads(printed)[1][0])
    whole, _ = command(GENETEMPO, "run", name, *saved.flags(files, params), "--out", folder / "out")
    ids = each_input(files, lambda file: stack.upload(file["kind"], Path(file["path"]))["id"])
    if scale == WARMING:  # each of the service's processes loads its kernels once
        for job_id in [stack.submit(name, ids, **params) for _ in range(available_threads())]:
            stack.result(job_id)
    rest, _ = in_service(stack, partial(stack.run, name, ids, **params))
    return [told, library, whole, rest, f"{rest.seconds / library.seconds:.2f}" if library.seconds > 1 else ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", default=list(CATALOGUE))
    parser.add_argument("--scales", type=float, nargs="*", default=[1, 10], help="Besides the smallest.")
    parser.add_argument("--most-seconds", type=float, default=600, help="Leave out jobs with a longer forecast.")
    parser.add_argument("--cluster", action="store_true", help="Postgres, Redis and Celery, not embedded mode.")
    args = parser.parse_args()
    heading("Algorithm", "Size", "Forecast, one core", "Library", "Command", "REST", "REST / library")
    with (
        TemporaryDirectory() as temporary,
        Postgres() if args.cluster else nullcontext() as postgres,
        Stack(Path(temporary), postgres, plugins=False, threads=available_threads()) as service,
    ):
        for algorithm in args.algorithms:
            (own := Path(temporary, algorithm)).mkdir()
            for size in (WARMING, *args.scales):
                row(f"`{algorithm}`", f"{size:g}", *measure(service, own, algorithm, size, args.most_seconds))
            shutil.rmtree(own)
