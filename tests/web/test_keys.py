"""The web page on a service that has keys."""

from playwright.sync_api import expect

from tests.browser import watched_page


def test_a_key_opens_its_project_and_stays_out_of_sight(browser, stack):
    writer, reader = stack.as_project("lab"), stack.as_project("lab", writes=False)
    job = writer.run("simulate_modules", n_genes=300)["id"]
    with watched_page(browser, f"{stack.url}/") as (page, faults):
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(f"{stack.url}/#/jobs/{job}")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("does not accept")
        page.get_by_label("API key").fill(reader.key)
        page.keyboard.press("Enter")

        expect(page.frame_locator("iframe").locator("#findings")).to_contain_text("300 genes")
        assert page.frames[1].evaluate("origin") == "null"
        assert not page.get_by_role("button", name="Delete").count()
        with page.expect_download() as crate:
            page.get_by_role("button", name="RO-Crate").click()
        assert crate.value.suggested_filename == f"{job}.crate.zip"
        page.get_by_text("The same request with curl").click()
        expect(page.locator("pre")).to_contain_text("$GENETEMPO_API_KEY")
        assert reader.key not in "".join([page.content(), *addresses])

        page.get_by_role("button", name="Sign out of lab").click()
        expect(page.get_by_label("API key")).to_be_visible()
        assert page.evaluate("sessionStorage.length") == 0
        assert all("status of 401" in fault for fault in faults)  # which Chromium logs
