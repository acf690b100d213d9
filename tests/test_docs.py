"""The manual is true where a test can tell."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import polars as pl
import pytest

from tests.needs import ROOT
from tests.service.servers import GENETEMPO, clean_environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_what_the_declarations_give():
    expected = runpy.run_path(ROOT / "docs/reference.py")["page"]()
    assert (ROOT / "docs/reference.md").read_text() == expected, "Run: .venv/bin/python docs/reference.py"


def test_the_tutorials_commands_run(tmp_path):
    (tmp_path / "genetempo").symlink_to(ROOT / "genetempo")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    environment = clean_environment() | {"PATH": f"{Path(GENETEMPO).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert '"log_ratio"' in done.stdout
    assert "ectdisa.modules: identical" in done.stdout
    assert pl.read_csv(tmp_path / "tutorial/clusters/module_summary.tsv", separator="\t")["significant"].any()
    assert pl.read_csv(tmp_path / "tutorial/functions/enrichment.tsv", separator="\t")["p_adj"].min() < 1e-6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
