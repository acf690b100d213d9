"""Every algorithm through the library, the command and REST, beside its peer, at 0.1, 1 and 10 times the usual size.

Each gets all cores. The library's time is that of a call with warm kernels, and the peer's that of its work alone. The
command's runs from starting Python to having written the tables and the report. REST's runs from submitting to a
waiting request's answer, in embedded and in cluster mode. Memory is the peak of the largest process.
"""

import argparse
import json
import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory

import genetempo
from benchmarks import saved
from benchmarks.meter import command, heading, in_service, row
from benchmarks.peers import BY_PEER, all_peers
from benchmarks.requests import REQUESTS
from genetempo.core.catalogue import CATALOGUE
from genetempo.core.kinds import each_input
from genetempo.core.sharded import available_threads
from tests.service.servers import GENETEMPO, Postgres, Stack

WARMING = 0.1
MODES = ("embedded", "cluster")
INTERFACES = ("peer", "command", *MODES)
PEERS = all_peers()
_TIMED_OUT = 124


def by_peer(name, folder, library, patience):
    """Its reading, and how many times the library's time it takes."""
    limit = round(patience + 2 * library.seconds)
    try:
        reading, printed = command("timeout", limit, *BY_PEER, folder)
    except CalledProcessError as failed:
        why = f"stopped after {limit} s" if failed.returncode == _TIMED_OUT else failed.stderr.splitlines()[-1]
        return f"{PEERS[name].name}: {why}", ""
    reading = reading._replace(seconds=float(printed.split()[-1]))
    return f"{PEERS[name].name}: {reading}", f"{reading.seconds / library.seconds:.3g}"


def by_rest(stack, name, files, params, is_first):
    ids = each_input(files, lambda file: stack.upload(file["kind"], Path(file["path"]))["id"])
    if is_first:  # each of the service's processes loads its kernels once
        for job_id in [stack.submit(name, ids, **params) for _ in range(available_threads())]:
            stack.result(job_id)
    return in_service(stack, partial(stack.run, name, ids, **params))[0]


def measure(stacks, folder, name, scale, args):
    inputs, params = REQUESTS[name](scale)
    forecast = getattr(genetempo, name).validate(each_input(inputs, lambda data: data.description), params)[1]
    cells = {"Forecast": f"{forecast.seconds:.2g} s" if forecast.seconds else "none"}
    if (forecast.seconds or 0) > args.most_seconds:
        return cells
    files = saved.save(request := folder / str(scale), name, inputs, params)
    del inputs
    library, printed = command(*saved.IN_LIBRARY, folder / str(WARMING), request)
    cells["Library"] = library = library._replace(seconds=json.loads(printed)[1][0])
    if "peer" in args.interfaces and name in PEERS:
        cells["Peer"], cells["Peer / library"] = by_peer(name, request, library, args.peer_seconds)
    if "command" in args.interfaces:
        cells["Command"], _ = command(GENETEMPO, "run", name, *saved.flags(files, params), "--out", folder / "out")
    rest = {mode.title(): by_rest(stack, name, files, params, scale == WARMING) for mode, stack in stacks.items()}
    if library.seconds > 1:
        cells["REST / library"] = ", ".join(f"{reading.seconds / library.seconds:.2f}" for reading in rest.values())
    return cells | rest


def start(mode, folder, running):
    folder.mkdir()
    postgres = running.enter_context(Postgres()) if mode == "cluster" else None
    return running.enter_context(Stack(folder, postgres, plugins=False, threads=available_threads()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", default=list(CATALOGUE))
    parser.add_argument("--scales", type=float, nargs="*", default=[1, 10], help="Besides the smallest.")
    parser.add_argument("--interfaces", nargs="*", choices=INTERFACES, default=INTERFACES, help="Besides the library.")
    parser.add_argument("--most-seconds", type=float, default=600, help="Leave out jobs with a longer forecast.")
    parser.add_argument("--peer-seconds", type=float, default=60, help="Stop a peer this long after twice our time.")
    args = parser.parse_args()
    columns = "Forecast", "Library", "Command", "Embedded", "Cluster", "REST / library", "Peer", "Peer / library"
    heading("Algorithm", "Size", *columns)
    with TemporaryDirectory() as temporary, ExitStack() as running:
        services = {mode: start(mode, Path(temporary, mode), running) for mode in MODES if mode in args.interfaces}
        for algorithm in args.algorithms:
            (own := Path(temporary, algorithm)).mkdir()
            for size in (WARMING, *args.scales):
                found = measure(services, own, algorithm, size, args)
                row(f"`{algorithm}`", f"{size:g}", *(found.get(column, "") for column in columns))
            shutil.rmtree(own)
