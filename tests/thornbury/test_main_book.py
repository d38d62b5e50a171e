"""The main book as it ships, with small long runs: as files, and in a browser."""

import json
import re
import runpy

import pytest
import site_checks
from helpers import ROOT, thornbench
from site_checks import article, words

import thornbench as tb
from thornbench.show.intervals import VERDICT_COLOURS

NOT_PROSE = ("api", "each", "manual", "provenance")
CHAPTERS = sorted(path.stem for path in (ROOT / "book").glob("*.md") if path.stem not in NOT_PROSE)


@pytest.fixture
def site(main_site):
    return main_site


def test_one_claim_survives_and_one_dies(site):
    assert site_checks.verdicts(site) == {"spread": "survived", "inversion": "died"}
    claims = json.loads((site / "downloads/verdicts.json").read_text())["claims"]
    ratios, correlations = claims["spread"]["values"], claims["inversion"]["values"]
    spread, inversion = (line.get_text() for line in article(site, "index").select("[data-claim] .evidence"))
    assert spread.startswith("The spread ratio") and f"from {min(ratios):.1f} to {max(ratios):.1f}" in spread
    assert inversion.startswith("The correlation") and f"{sum(r < -0.5 for r in correlations)} of 5 draws" in inversion
    assert f"{correlations[0]:.2f}" in inversion and f"{max(correlations):.2f}" in inversion
    card = article(site, "index").select_one("[data-claim=inversion]").get_text()
    assert re.search(r"long run it held on \d+ of 50 draws", card)


def test_every_result_has_its_count_and_nothing_is_broken_or_local(site):
    assert site_checks.faults(site) == []


def test_each_draw_is_an_executed_notebook_in_the_menu(site):
    menu = site_checks.pages(site)["index.html"].select("nav.bd-links a")
    assert [link.get_text().strip() for link in menu if "draws/" in link["href"]] == [f"Draw {n}" for n in range(1, 6)]
    assert "draw = 4" in words(site, "draws/draw-004")
    assert "Draw 4 of 5" in article(site, "draws/draw-004").img["alt"]


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapters_are_short(site, chapter):
    assert 500 <= len(words(site, chapter).split()) <= 1300


def test_a_deck_too_small_to_settle_a_claim_says_so(site):
    assert "still provisional after 50 draws. So this deck is too small" in words(site, "your-turn")


def test_the_leaderboards_cards_and_its_words_agree(site):
    cards = {card["data-claim"]: card["data-verdict"] for card in article(site, "leaderboard").select("[data-claim]")}
    assert list(cards) == ["distant", "neighbours"]
    assert ("so it is undecided" in words(site, "leaderboard")) == (cards["neighbours"] == "undecided")
    assert "Apache License" in (site / "downloads/livebench_licence.txt").read_text()


def test_a_reader_can_judge_the_downloads_again(site):
    again = thornbench("judge", "scores.csv", "--study", "study.yml", "--json", cwd=site / "downloads")
    assert json.loads(again.stdout)["claims"] == json.loads((site / "downloads/verdicts.json").read_text())["claims"]


def test_the_root_seed_follows_the_disclosed_rule():
    rule = runpy.run_path(ROOT / "scripts/first_draw.py")["first_dramatic_root_seed"]
    assert tb.Study.load(ROOT / "book").root_seed == rule("compiled")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1280, 390])
def test_every_page_fits_and_loads_only_from_itself(site, browser, serve, width, scheme):
    address, trouble = serve(site), []
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    page.on("request", lambda request: request.url.startswith((address, "data:")) or trouble.append(request.url))
    page.on("response", lambda response: response.status < 400 or trouble.append(response.url))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    for name in (*CHAPTERS, *NOT_PROSE, "draws/draw-001"):
        page.goto(f"{address}{name}.html")
        assert page.evaluate("document.documentElement.dataset.theme") == scheme
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        # A panel is drawn 370 pixels wide with 9-point labels. Much narrower, and they cannot be read.
        sizes = page.eval_on_selector_all("article img", "all => all.map(i => i.naturalWidth && i.clientWidth)")
        assert all(size >= 300 for size in sizes), name
    assert trouble == []


def test_cards_are_side_by_side_on_a_desktop_and_stacked_on_a_phone(site, browser):
    def boxes(width):
        page = browser.new_page(viewport={"width": width, "height": 720})
        page.goto((site / "index.html").as_uri())  # from disk
        page.evaluate("document.querySelector('.thornbench-notice').remove()")  # which only this quick build has
        return [card.bounding_box() for card in page.locator("[data-claim]").all()]

    left, right = boxes(1280)
    assert (left["y"], left["height"]) == (right["y"], right["height"])
    assert left["width"] == pytest.approx(right["width"], abs=1)
    assert left["y"] + left["height"] <= 720
    top, bottom = boxes(390)
    assert top["x"] == bottom["x"] and top["y"] + top["height"] <= bottom["y"]


def test_a_phones_first_screen_has_both_verdicts_and_the_worst_failure(site, browser):
    page = browser.new_page(viewport={"width": 390, "height": 664})
    page.goto((site / "index.html").as_uri())
    page.evaluate("document.querySelector('.thornbench-notice').remove()")  # which only this quick build has
    evidence = page.locator("[data-claim=inversion] .evidence")
    assert "correlation" in evidence.inner_text()
    assert evidence.bounding_box()["y"] + evidence.bounding_box()["height"] <= 664


def test_a_cards_colour_follows_its_verdict_and_a_quick_build_says_so(site):
    for card in article(site, "index").select("[data-claim]"):
        assert VERDICT_COLOURS[card["data-verdict"]] in card["style"] and card["data-settled"] in ("true", "false")
        assert "95%" in card.get_text() and card.select_one("a[href^='each.html']")
    assert "A quick build" in words(site, "index") and "draws: 50 " in words(site, "provenance")


def test_a_phones_drawer_of_contents_closes_after_a_tap(site, browser, serve):
    page = browser.new_page(viewport={"width": 390, "height": 664})
    page.goto(serve(site))
    assert not page.locator("button.secondary-toggle:visible").count()
    page.goto(serve(site) + "habit.html")
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Print the count").click()
    assert not page.locator("dialog[open]").count()


def test_search_quotes_the_sentence_that_matches(site, browser, serve):
    page = browser.new_page()
    page.goto(serve(site) + "search.html?q=download")
    found = page.locator("#search-results li", has_text="Provenance").locator(".context").first
    assert "download" in found.inner_text().lower()


def test_the_table_of_keys_fits_a_phone(site, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((site / "manual/keys.html").as_uri())
    edges = page.eval_on_selector_all("article td", "all => all.map(cell => cell.getBoundingClientRect().right)")
    assert len(edges) > 100 and max(edges) <= 390


def test_the_api_page_shows_keys_and_quotes_as_they_are_typed(site):
    described = " ".join(entry.get_text() for entry in article(site, "api").select("dl.py"))
    assert '"every_draw"' in described and not re.search("[“”]", described)
    signature = article(site, "api").find(id="thornbench.Claim").get_text()
    assert "holds" in signature and "meant" not in signature


def test_menu_opens_on_a_phone(site, browser, serve):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(serve(site))
    page.locator("button.primary-toggle:visible").click()
    page.get_by_role("link", name="The habit").first.click()
    page.wait_for_url("**/habit.html")
    assert "The habit" in page.locator("article h1").inner_text()


@pytest.mark.parametrize("from_disk", [False, True])
def test_search_finds_a_chapter(site, browser, serve, from_disk):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((site / "index.html").as_uri() if from_disk else serve(site))
    page.locator("button.search-button-field:visible").click()
    page.locator("input[type=search]:visible").fill("planner")
    page.keyboard.press("Enter")
    page.locator("#search-results a", has_text="How many draws?").first.click()
    page.wait_for_url("**/how-many.html*")
    assert "planner" in page.locator("article").inner_text()


def test_the_dealer_works_by_keyboard_and_agrees_with_the_long_run(site, browser, serve):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(serve(site) + "your-turn.html")
    page.locator("[data-deal='1']").focus()
    for count in ("1 draw", "5 draws", "50 draws"):
        page.keyboard.press("Enter")
        assert [text.endswith(f"({count})") for text in page.locator(".hand .counted").all_inner_texts()] == [True] * 2
        page.keyboard.press("Tab")
    # A hand of 50 is the whole of this small deck.
    long_run = [line.get_text() for line in article(site, "index").select(".long-run .tally")]
    assert page.locator(".hand .tally").all_inner_texts() == long_run
    assert page.locator(".hand .counted").first.inner_text() in words(site, "long-run")
    assert "as dead after 50 draws" in page.locator(".hand .conclusion").last.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_without_scripts_the_dealer_is_a_figure(site, browser, serve):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto(serve(site) + "your-turn.html")
    assert page.locator(".thornbench-dealer img").first.is_visible()
    assert not page.locator("[data-deal]").first.is_visible()
