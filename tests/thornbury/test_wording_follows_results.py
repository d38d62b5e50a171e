"""The main book rebuilt in one folder with other parameters: no page may contradict its cards."""

import re

import projects
import pytest
import site_checks
from site_checks import words

STORY = ("index", "one-draw", "more-draws", "two-readings", "habit")
SAYS_DIED = ("It died.", "has died here", "The inversion is dead", "met different ends")
SAYS_SURVIVED = ("It survived.", "the claim holds up", "the inversion survived", "met different ends")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return projects.story_alone(tmp_path_factory.mktemp("worlds"))


@pytest.mark.parametrize(
    ("changes", "verdict", "headline", "never"),
    [
        (["--set", "data.ward_kept=1"], "died", "After 5 draws, both claims died.", SAYS_SURVIVED),
        (["--set", "data.ward_insight=0.5"], "survived", "After 5 draws, both claims survived.", SAYS_DIED),
        (["--draws", "3"], "undecided", "After 3 draws, we cannot tell yet", SAYS_DIED + SAYS_SURVIVED),
    ],
)
def test_the_story_follows_the_cards(project, changes, verdict, headline, never):
    site = projects.built(project, *changes)
    assert site_checks.verdicts(site) == {"spread": verdict, "inversion": verdict}
    assert headline in words(site, "index")
    assert [(page, phrase) for page in STORY for phrase in never if phrase in words(site, page)] == []
    assert site_checks.faults(site) == []
    if "data.ward_kept=1" in changes:
        assert not re.search("after a reorganisation|First noticed", words(site, "index"))
        assert "picked for its value" not in words(site, "one-draw")
        assert "“spread” is settled as died" in words(site, "your-turn")
    if "--draws" in changes:
        assert "Its card also gives the long run" in words(site, "index")


def test_a_book_with_tied_seeds_says_so(project):
    # Two seeds, and so few held-out patients that they mostly score the same.
    tiny = ["data.held_out=30", "data.ward_noise=0", "data.ward_kept=1", "model.engine=compiled", "seeds=2", "draws=6"]
    site = projects.built(project, *(part for setting in tiny for part in ("--set", setting)))
    assert "left out of the tally" in words(site, "index")
    assert site_checks.faults(site) == []


def test_two_chapters_are_short_and_quoted_until_their_tables_arrive(project):
    site = projects.built(project)
    for chapter in ("bert", "leaderboard"):
        assert "figures are quoted" in words(site, chapter) and "make data" in words(site, chapter)
        assert not site_checks.article(site, chapter).img
    assert site_checks.faults(site) == []

    projects.invented_tables(project / "book/data")
    projects.built(project)
    for chapter in ("bert", "leaderboard"):
        assert "quoted" not in words(site, chapter) and site_checks.article(site, chapter).img
