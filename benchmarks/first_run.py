"""How long each algorithm compiles on its first run after installation, and that its second run compiles nothing."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import saved
from benchmarks.meter import command, heading, row
from benchmarks.requests import REQUESTS
from genetempo.core.catalogue import CATALOGUE

if __name__ == "__main__":
    heading("Algorithm", "First run compiles for", "Second run, on other data")
    for name in sys.argv[1:] or CATALOGUE:
        with TemporaryDirectory() as temporary:
            seconds = []
            for scale in (0.1, 0.2):
                saved.save(folder := Path(temporary, str(scale)), name, *REQUESTS[name](scale))
                _, printed = command(*saved.IN_LIBRARY, folder, NUMBA_CACHE_DIR=f"{temporary}/cache")
                seconds.append(json.loads(printed)[0][1])
        row(f"`{name}`", *(f"{part:.1f} s" for part in seconds))
