"""The web page in Chromium, against a real service."""

import json
import os
import re
import subprocess

import numpy as np
from playwright.sync_api import expect

import genetempo
from tests import builders
from tests.browser import HOSTILE, PHONE, wait_until_drawn

SCRIPT = HOSTILE[0]
SAMPLES = [f"s{number}" for number in range(6)]
SHEET = "sample,hours\n" + "".join(f"{name},{2 * place}\n" for place, name in enumerate(SAMPLES))


def matrix():
    """Forty genes that rise or fall. The first two have names that must stay text."""
    rng, genes = np.random.default_rng(0), [SCRIPT, "=1+1", *(f"g{number}" for number in range(38))]
    values = np.outer(np.resize([1, -1], 40), np.arange(6)) + rng.normal(8, 0.3, (40, 6))
    rows = [["gene", *SAMPLES], *([gene, *(f"{v:.2f}" for v in row)] for gene, row in zip(genes, values, strict=True))]
    return "".join("\t".join(row) + "\n" for row in rows)


def add_files(page, **texts):
    files = [{"name": f"{name}.txt", "mimeType": "text/plain", "buffer": text.encode()} for name, text in texts.items()]
    page.locator("input[type=file]").set_input_files(files)
    button(page, "Read the files").click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def shown_id(page):
    return page.url.rpartition("/")[2]


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value


def expect_refusals(faults, status):
    """Chromium logs every refused request."""
    assert faults
    assert all(f"status of {status}" in fault for fault in faults)
    faults.clear()


def test_from_upload_to_report_and_on(visit, stack):
    page, _ = visit
    expect(heading(page, "New here? Try the example")).to_be_visible()
    add_files(page, course=matrix(), samples=SHEET)
    expect(page.locator(".facts")).to_contain_text("40 genes, 6 samples")
    expect(page.get_by_role("group", name="First rows").locator("td").first).to_have_text(SCRIPT)

    button(page, "Correct the samples").click()
    page.get_by_label("time of s5").fill("24")
    button(page, "Save as a new data set").click()
    expect(page.get_by_role("group", name="Samples").locator("td").last).to_have_text("24")
    course = stack.http.get(f"/v1/datasets/{shown_id(page)}").json()
    assert ([sample["time"] for sample in course["samples"]], course["time_unit"]) == ([0, 2, 4, 6, 8, 24], "h")

    page.locator("main").get_by_role("link", name="Analyse").click()
    page.get_by_role("link", name=re.compile("^kmeans")).click()
    page.get_by_label("k", exact=True).fill("2")
    page.keyboard.press("Enter")
    report = page.frame_locator("iframe")
    expect(report.locator("#findings")).to_contain_text("All 40 genes fall in 2 modules.")
    job = stack.job(shown_id(page))
    assert job["inputs"] == {"expression": course["id"]}
    wait_until_drawn(report)
    expect(report.get_by_role("img", name="Members")).to_be_visible()  # which needs the job's input
    report.get_by_label("Search Members").fill("script")
    expect(report.get_by_role("group", name="Members").locator("td").nth(1)).to_have_text(SCRIPT)
    with page.expect_download() as figure:
        report.get_by_label("Download PNG: Module profiles").click()
    assert figure.value.path().read_bytes().startswith(b"\x89PNG")

    for name, route in (
        ("Download modules", f"datasets/{job['outputs']['modules']}/content"),
        ("Download the report", f"jobs/{job['id']}/report"),
    ):
        assert downloaded(page, name).path().read_bytes() == stack.http.get(f"/v1/{route}").content

    page.get_by_label("Send modules on").click()
    page.get_by_role("link", name=re.compile("^evaluate_modules")).click()
    expect(page.get_by_label("Modules", exact=True)).to_have_value(job["outputs"]["modules"])
    expect(page.get_by_label("Expression", exact=True)).to_have_value(course["id"])

    page.set_viewport_size(PHONE)
    for gene in (SCRIPT, "=1+1"):
        page.get_by_label("Find a gene or term").fill(gene)
        page.keyboard.press("Enter")
        expect(page.get_by_role("cell", name=gene, exact=True)).to_be_visible()
    assert not page.locator("main script").count()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_refused_file_says_why_and_can_be_read_with_options(visit, stack):
    page, faults = visit
    add_files(page, twice="gene\t0h\t1h\na\t1.5\t2\na\t3.5\t4\nb\t1\t1\n")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("duplicates.*read as “Expression”"))
    expect_refusals(faults, 422)
    page.get_by_text("Reading options").click()
    page.get_by_label("duplicates").select_option("sum")
    button(page, "Read the files").click()
    first_value = page.get_by_role("group", name="First rows").locator("td").nth(1)
    expect(first_value).to_have_text("5")

    page.get_by_text("Read it again with other options").click()
    page.get_by_label("duplicates").select_option("max")
    button(page, "Read it again").click()
    expect(first_value).to_have_text("3.5")


def test_a_job_can_be_cancelled_and_its_curl_repeats_it(visit, stack, tmp_path):
    page, _ = visit
    (folder := tmp_path / "it's $(here)").mkdir()
    page.goto(f"{stack.url}/#/analyse/misbehave")
    page.get_by_label("how").select_option("wait")
    page.get_by_label("folder").fill(str(folder))
    button(page, "Run").click()
    expect(page.locator(".state")).to_have_text("Running")
    button(page, "Cancel").click()
    expect(page.locator(".state")).to_have_text("Cancelled")

    (folder / "go").touch()
    page.get_by_text("The same request with curl").click()
    command = page.locator("pre").inner_text()
    again = json.loads(
        subprocess.run(["sh", "-c", command], capture_output=True, check=True, env={"PATH": os.environ["PATH"]}).stdout
    )
    assert again["params"] == {"how": "wait", "folder": str(folder)}


def test_the_keyboard_reaches_every_form(visit, stack):
    page, _ = visit
    page.get_by_role("link", name="Analyse").press("Enter")
    expect(heading(page, "Choose an analysis")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(heading(page, "Steps")).to_be_visible()
    for algorithm in stack.http.get("/v1/algorithms").json()["items"]:
        page.evaluate("name => location.hash = `#/analyse/${name}`", algorithm["name"])
        expect(heading(page, algorithm["name"])).to_be_focused()
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        expect(page.locator(".fields label")).to_have_count(len(algorithm["params"]["properties"]))


def test_a_preset_runs_to_one_report(visit, stack):
    page, _ = visit
    course = stack.upload("expression", ("course.tsv", matrix()), samples=("sheet.csv", SHEET))["id"]
    stack.upload("gene_sets", ("sets.gmt", "rising\t\t" + "\t".join(f"g{number}" for number in range(0, 20, 2))))
    page.goto(f"{stack.url}/#/presets/temporal_modules?with={course}")
    page.get_by_text("Rank genes by the evidence").click()
    page.get_by_label("n_genes").fill("30")
    button(page, "Run").click()
    expect(page.frame_locator("iframe").locator("#findings")).to_contain_text("All 30 genes fall in")
    page.get_by_role("link", name="Change and rerun").click()
    expect(page.get_by_label("Expression", exact=True)).to_have_value(course)
    expect(page.get_by_label("n_genes")).to_have_value("30")


def test_one_matrix_is_compared_by_condition_and_its_results_can_be_told_apart(visit, stack):
    page, _ = visit
    values = np.outer(np.resize([1, -1], 40), [*range(6)] * 2) + np.random.default_rng(0).normal(8, 0.3, (40, 12))
    genetempo.write(
        builders.course(values, [*range(6)] * 2, "log", condition=["wt"] * 6 + ["ko"] * 6), stack.folder / "two.gt"
    )
    two = stack.upload("expression", stack.folder / "two.gt")["id"]
    page.goto(f"{stack.url}/#/presets/response_modules?with={two}")
    button(page, "Run").click()
    expect(page.frame_locator("iframe").locator("#findings")).to_contain_text("cluster[condition=ko]")
    page.goto(f"{stack.url}/#/analyse/compare_modules")
    page.get_by_label("modules from cluster[condition=ko]").first.check()
    page.get_by_label("modules from cluster[condition=wt]").first.check()
    expect(page.get_by_label("2. modules from cluster[condition=wt]")).to_be_checked()


def test_an_upload_shows_its_progress(visit):
    page, _ = visit
    page.route("**/v1/datasets", lambda route: None)  # never answered
    add_files(page, slow=matrix())
    expect(page.get_by_role("progressbar", name="Upload")).to_be_visible()
    expect(page.get_by_role("status").filter(has_text="slow.txt")).to_be_visible()


def test_a_jobs_page_says_when_the_service_is_away(visit, stack):
    page, faults = visit
    job = stack.run("simulate_modules", n_genes=300)["id"]
    page.route("**/events", lambda route: route.fulfill(status=503))
    page.goto(f"{stack.url}/#/jobs/{job}")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    page.unroute("**/events")
    expect(page.locator(".state")).to_have_text("Succeeded")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect_refusals(faults, 503)


def test_the_example_runs(visit):
    page, _ = visit
    button(page, "Run the example").click()
    expect(page.frame_locator("iframe").locator("#findings")).to_contain_text("of the 4,381 genes")
    page.get_by_label("Send modules on").click()
    page.get_by_role("link", name=re.compile("^compare_modules")).click()
    expect(page.get_by_label("Gene sets (optional)")).not_to_have_value("")


def test_the_api_viewer_needs_no_other_site(visit, stack):
    page, _ = visit
    page.goto(f"{stack.url}/docs")
    expect(page.get_by_text("/v1/estimates")).to_be_visible()


def test_only_the_pages_own_files_are_served(stack):
    assert "default-src 'none'" in stack.http.get("/").headers["content-security-policy"]
    assert "sandbox" in stack.http.get("/assets/frame.html").headers["content-security-policy"]
    assert stack.http.get("/assets/%2e%2e/__init__.py").status_code == 404
