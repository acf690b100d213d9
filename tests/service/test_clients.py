"""The commands and programs of docs/sdk.md, run as they stand against a service with keys."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import genetempo
from tests.needs import ROOT, lacking
from tests.service.servers import Stack, clean_environment

PACKAGE = Path(__file__).with_name("typescript")
COUNTS = "gene\t0h\t1h\t2h\nCLN2\t120\t940\t310\nCLB2\t85\t60\t720\nACT1\t5100\t4900\t5230\n"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("clients"), plugins=False, threads=1) as running:
        yield running.as_project("lab")


@pytest.fixture
def shell(lab, tmp_path):
    environment = clean_environment(url=lab.url, api_key=lab.key) | {"NO_COLOR": "1", "no_proxy": "127.0.0.1"}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"  # for uv
    (tmp_path / "counts.tsv").write_text(COUNTS)

    def run(script):
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not re.search("warn|⚠", done.stdout + done.stderr, re.IGNORECASE), done.stdout + done.stderr
        return done.stdout

    return run


def blocks(heading):
    section = (ROOT / "docs/sdk.md").read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def check_outcome(printed, folder):
    assert printed == "3 CLN2 CLB2\n422 invalid_parameter /params/pseudocount\n"
    expected = genetempo.prepare(genetempo.read(folder / "counts.tsv"), pseudocount=1).expression.to_frame()
    assert_frame_equal(pl.read_csv(folder / "normalized.tsv", separator="\t"), expected)


def test_a_generated_python_client_runs_a_job(shell, tmp_path):
    generate, program = blocks("Python")
    (tmp_path / "example.py").write_text(program)
    shell(generate)
    generator = re.search(r"openapi-python-client==\S+", generate)[0]  # its environment has what the client needs
    check_outcome(shell(f"uv tool run --from {generator} python example.py"), tmp_path)


def test_a_generated_typescript_client_compiles_and_runs_a_job(shell, tmp_path):
    shutil.which("npm") or lacking("needs Node.js and npm")
    generate, program = blocks("TypeScript")
    shutil.copytree(PACKAGE, tmp_path, dirs_exist_ok=True)
    mistakes = """
        // @ts-expect-error
        const misspelt: components["schemas"]["PrepareJob"] = { algorithm: "prepare", inputs, params: { pseudo: 1 } };
        // @ts-expect-error
        const steps: components["schemas"]["PipelineRequest"] = { steps: { first: { inputs } } };
    """
    (tmp_path / "example.ts").write_text(program + mistakes)
    shell("npm ci --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error")
    shell(generate)
    check_outcome(shell("node example.js"), tmp_path)


def test_the_npm_lock_file_names_no_private_registry():
    lock = (PACKAGE / "package-lock.json").read_text()
    assert set(re.findall(r'"resolved": "\w+://([^/"]*)', lock)) <= {"registry.npmjs.org"}
