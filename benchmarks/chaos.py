"""1,000 mixed jobs under random faults. The arguments are the modes, or none for both. SEED picks other faults."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.service import chaos
from tests.service.servers import Postgres

MODES = {"embedded": (nullcontext, 10), "cluster": (Postgres, 5)}

if __name__ == "__main__":
    for mode in sys.argv[1:] or MODES:
        server, rounds = MODES[mode]
        with TemporaryDirectory(prefix="chaos-") as folder, server() as postgres:
            try:
                figures = chaos.run(Path(folder), postgres, count=1000, rounds=rounds, seed=os.environ.get("SEED", "0"))
            except Exception:
                log = Path(folder, "log").read_text().splitlines(keepends=True)
                sys.stderr.writelines(line for line in log if '"level": "INFO"' not in line)
                raise
        print(f"{mode}: none lost, none doubled, all equal to the quiet run's. {figures}", flush=True)
