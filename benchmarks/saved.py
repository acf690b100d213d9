"""A request as files in a folder. `IN_LIBRARY` is a command that runs such folders, and times them."""

import json
import sys
import time
from pathlib import Path

import genetempo
from genetempo.core.kinds import each_input, items_of

IN_LIBRARY = sys.executable, "-c", "from benchmarks.saved import main; main()"


def save(folder, name, inputs, params):
    """Return the inputs' kinds and files."""
    folder.mkdir(exist_ok=True)

    def write(data):
        genetempo.write(data, path := folder / f"{len(list(folder.iterdir()))}.gt")
        return {"kind": data.kind, "path": str(path)}

    files = each_input(inputs, write)
    (folder / "request.json").write_text(json.dumps([name, files, params]))
    return files


def flags(files, params):
    words = [(name, file["path"]) for name, given in files.items() for file in items_of(given)]
    words += [(name, item) for name, value in params.items() for item in items_of(value) if item is not None]
    return [
        f"--{'no-' * (value is False)}{name.replace('_', '-')}" + ("" if isinstance(value, bool) else f"={value}")
        for name, value in words
    ]


def load(folder):
    name, files, params = json.loads((folder / "request.json").read_text())
    return name, each_input(files, lambda file: genetempo.read(file["path"], file["kind"])), params


def run(folder):
    """The wall time of the call, and the part of it spent compiling."""
    from numba.core import event

    (name, inputs, params), compiling = load(folder), []
    algorithm, started = getattr(genetempo, name), time.perf_counter()
    with event.install_timer("numba:compile", compiling.append):
        algorithm.run(inputs, params)
    return time.perf_counter() - started, sum(compiling)


def main():
    print(json.dumps([run(Path(folder)) for folder in sys.argv[1:]]))
