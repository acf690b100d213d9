"""A DTW-MIC network of 20,000 genes at 16 times, through the service on two cores."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import genetempo
from benchmarks.clocks import calibration_product
from tests.core.networks.courses import planted_modules
from tests.service.servers import Stack


def watch(stack, peaks, done):
    while not done.wait(0.1):
        for process in stack.api.family():
            with suppress(psutil.NoSuchProcess):
                peaks.append(process.memory_info().rss)


def main(folder):
    unit, peaks, done = calibration_product(), [], threading.Event()
    with Stack(folder, plugins=False) as stack:
        for genes in (3000, 20_000):  # the first warms both slots' kernels
            genetempo.write(planted_modules(0, genes, samples=16, modules=30)[0], folder / "course.gt")
            inputs = {"expression": stack.upload("expression", folder / "course.gt")["id"]}
            threading.Thread(target=watch, args=(stack, peaks, done), daemon=True).start()
            busy = -sum(sum(process.cpu_times()[:2]) for process in stack.api.family())
            started = time.perf_counter()
            stack.run("coexpression", inputs)
            seconds = time.perf_counter() - started
            busy += sum(sum(process.cpu_times()[:2]) for process in stack.api.family())
        done.set()
    print(f"Wall time {seconds:.1f} s: {seconds / unit:.0f} calibration products of {unit:.3f} s")
    print(
        f"CPU time of all processes {busy:.1f} s: {busy / unit:.0f} products. Largest process {max(peaks) / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
