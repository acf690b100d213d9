"""Every reader and writer through the library, the command and REST, beside a peer, at three sizes.

The library and the peer each get a fresh process and all cores, and first handle a small file, so that imports are not
counted; their memory is the rise of the resident peak. The command's time runs from starting Python, and for a writer
includes reading a .gt file. REST's is that of an upload or a download; their memory is a whole process's. Needs Linux.
"""

import argparse
import json
import multiprocessing
import re
import shutil
import time
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import genetempo
from benchmarks.file_cases import READERS, WRITERS
from benchmarks.meter import Reading, command, heading, in_service, row
from genetempo.core.formats.writers import FORMATS
from tests.service.servers import GENETEMPO, Stack

WARMING = 0.02
INTERFACES = ("library", "peer", "command", "rest")


def files_of(path):
    return sorted(path.iterdir()) if path.is_dir() else [path]


def reading(name, path, by_peer):
    case = READERS[name]
    if by_peer:
        return partial(case.peer[1], import_module(case.peer[0]), path)
    return lambda: genetempo.read(files_of(path), case.kind, **dict(case.options)).report


def writing(name, path, by_peer):
    data, target = genetempo.read(path, path.stem), path.with_name(f"out{FORMATS[name].suffix}")
    if by_peer:
        package, convert, write = WRITERS[name].peer
        return partial(write, import_module(package), convert(import_module(package), data), target)
    return partial(genetempo.write, data, target)


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def in_process(prepare, name, small, path, by_peer, clock):
    """The fastest of up to three calls, and the memory of the first."""
    prepare(name, small, by_peer)()
    work, seconds, peaks = prepare(name, path, by_peer), [], []
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    while len(seconds) < 3 and sum(seconds) < 0.5:
        started = clock()
        work()
        seconds.append(clock() - started)
        peaks.append(resident("VmHWM") - before)
    return Reading(min(seconds), peaks[0])


def make(action, name, scale, folder):
    """The file to read, or the .gt file of the data to write."""
    (folder := folder / str(scale)).mkdir(parents=True)
    if action == "read":
        READERS[name].make(scale, path := folder / READERS[name].file)
    else:
        data = WRITERS[name].data(scale)
        genetempo.write(data, path := folder / f"{data.kind}.gt")
    return path


def by_command(action, name, path):
    if action == "write":
        flags = ["--kind", path.stem, "--out", path.with_name(f"out{FORMATS[name].suffix}")]
    else:
        flags = ["--kind", READERS[name].kind, *(f"--option={key}={value}" for key, value in READERS[name].options)]
    return command(GENETEMPO, "inspect", *files_of(path), *flags)[0]


def by_rest(stack, action, name, path):
    if action == "read":
        options = json.dumps(dict(READERS[name].options))
        return in_service(stack, partial(stack.upload, READERS[name].kind, *files_of(path), options=options))[0]
    url = f"/v1/datasets/{stack.upload(path.stem, path)['id']}/content"
    return in_service(stack, lambda: stack.http.get(url, params={"format": name}).raise_for_status())[0]


def measure(pool, stack, folder, action, name, args):
    prepare, peer = (reading, READERS[name].peer) if action == "read" else (writing, WRITERS[name].peer)
    small, forecast = make(action, name, WARMING, folder), 0
    clock = time.process_time if args.cpu else time.perf_counter
    for scale in sorted(args.scales):
        path, found = make(action, name, scale, folder), {}
        size = sum(file.stat().st_size for file in files_of(path))
        if "library" in args.interfaces:
            found["library"] = pool.apply(in_process, (prepare, name, small, path, False, clock))
        if "peer" in args.interfaces and peer and find_spec(peer[0]) and forecast * scale <= args.most_seconds:
            found["peer"] = pool.apply(in_process, (prepare, name, small, path, True, clock))
            forecast = found["peer"].seconds / scale
        if "command" in args.interfaces:
            found["command"] = by_command(action, name, path)
        if "rest" in args.interfaces:
            found["rest"] = by_rest(stack, action, name, path)
        ratio = f"{found['peer'].seconds / found['library'].seconds:.2g}" if {"library", "peer"} <= set(found) else ""
        cells = (found.get(interface, "") for interface in INTERFACES)
        row(f"{action} `{name}`", f"{scale:g}", f"{size / 1e6:.3g} MB", *cells, peer[0] if peer else "", ratio)
    shutil.rmtree(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--read", nargs="*", choices=READERS, help="By default all, unless --write is given.")
    parser.add_argument("--write", nargs="*", choices=WRITERS, help="By default all, unless --read is given.")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--most-seconds", type=float, default=4, help="Leave out a peer that would take longer.")
    parser.add_argument("--cpu", action="store_true", help="CPU time for the library and the peer, on a busy machine.")
    args = parser.parse_args()
    is_all = args.read is None and args.write is None
    chosen = {"read": (args.read, READERS), "write": (args.write, WRITERS)}
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.file_cases", "benchmarks.meter", "genetempo.core.formats", "pandas"])
    heading("Format", "Size", "File", "Library", "Peer", "Command", "REST", "The peer", "Peer / library")
    with (
        TemporaryDirectory() as temporary,
        context.Pool(1, maxtasksperchild=1) as processes,
        Stack(Path(temporary), plugins=False) if "rest" in args.interfaces else nullcontext() as service,
    ):
        for verb, (given, known) in chosen.items():
            for format in known if is_all or given == [] else given or ():
                measure(processes, service, Path(temporary, "files"), verb, format, args)
