import os
import subprocess
import sys
from pathlib import Path

ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "GENETEMPO_THREADS", "POLARS_MAX_THREADS")

scripts = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if '"__main__"' in path.read_text())
if unknown := set(sys.argv[1:]) - set(scripts):
    sys.exit(f"There is no benchmark {', '.join(sorted(unknown))}. Choose from: {', '.join(scripts)}.")
for name in sys.argv[1:] or scripts:
    print(f"\n== {name}", flush=True)
    limits = {} if name == "reading" else dict.fromkeys(ONE_THREAD, "1")  # reading is timed as users get it
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=os.environ | limits, check=True)
