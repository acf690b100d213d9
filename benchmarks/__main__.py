"""Run every benchmark, or those named. Words after a name that are no name are that benchmark's arguments."""

import os
import subprocess
import sys
from pathlib import Path

ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "GENETEMPO_THREADS", "POLARS_MAX_THREADS")
AS_USERS_GET_IT = ("files", "interfaces")

scripts = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if '"__main__"' in path.read_text())
commands = [] if sys.argv[1:] else [[name] for name in scripts]
for word in sys.argv[1:]:
    if word in scripts:
        commands.append([word])
    elif commands:
        commands[-1].append(word)
    else:
        sys.exit(f"There is no benchmark {word}. Choose from: {', '.join(scripts)}.")

failed = []
for name, *arguments in commands:
    print(f"\n== {name}", flush=True)
    limits = {} if name in AS_USERS_GET_IT else dict.fromkeys(ONE_THREAD, "1")
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], env=os.environ | limits).returncode:
        failed.append(name)  # most likely a peer is not installed, which need not stop the others
sys.exit(f"These did not finish: {', '.join(failed)}." if failed else 0)
