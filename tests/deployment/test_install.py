"""What users install runs the demo, away from the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.needs import ROOT, lacking
from tests.service.servers import clean_environment

UV = Path(sys.executable).with_name("uv")


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new repository with the files that git would carry, as they are now."""
    if not shutil.which("git") or not (ROOT / ".git").exists():
        lacking("needs git and a git checkout")
    copy = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        call("git", *step, cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_runs_the_demo(repository, tmp_path, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        call(UV, "build", "--out-dir", tmp_path, repository)  # by way of the source archive
        (requirement,) = tmp_path.glob("*.whl")
    call(
        UV,
        "export",
        "--frozen",
        "--no-emit-project",
        "--no-hashes",
        "--output-file",
        tmp_path / "locked",
        cwd=repository,
    )
    call(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    call(UV, "pip", "install", "--python", "env", "--constraints", "locked", requirement, cwd=tmp_path)

    environment = clean_environment(database_url="postgresql://the-demo-must-ignore-this")
    printed = call(tmp_path / "env/bin/genetempo", "demo", cwd=tmp_path, env=environment | {"PYTHONPATH": ""})
    assert re.search(r"M01 +\d+ +\d+ to \d+ +nucleolus.* 0\.005", printed)
    summary = pl.read_csv(tmp_path / "genetempo-demo/module_summary.tsv", separator="\t")
    assert summary["significant"].sum() >= 30


def test_the_lock_file_is_current_and_names_only_pypi():
    call(UV, "lock", "--check", cwd=ROOT)
    lock = (ROOT / "uv.lock").read_text()
    assert set(re.findall(r"\w+://([^/\"]*)", lock)) == {"pypi.org", "files.pythonhosted.org"}
    assert not re.search(r'(path|directory) = "', lock)
