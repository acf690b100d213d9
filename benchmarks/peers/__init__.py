"""Time an algorithm's peer on a saved request, in a process of its own.

Each subject's file here has `PEERS`: by algorithm, a `Peer`. Its `seconds(inputs, params)` does the request with the
peer, and returns the wall time of the work alone, without starting, compiling or converting the data.
"""

import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from benchmarks import saved

BY_PEER = sys.executable, "-c", "from benchmarks.peers import main; main()"


class Peer(NamedTuple):
    name: str
    seconds: Callable[[dict, dict], float]


def all_peers():
    files = (import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    return {name: peer for file in files for name, peer in file.PEERS.items()}


def main():
    name, inputs, params = saved.load(Path(sys.argv[1]))
    print(all_peers()[name].seconds(inputs, params))
