from types import SimpleNamespace

import pytest

from thornbench.report.markup import Chapters
from thornbury import manual


@pytest.mark.parametrize(
    ("source", "published"),
    [
        ("[keys](keys.md#long_run)", "[keys](keys.html#long-run)"),
        ("[keys](keys.md#a-sweeps-columns)", "[keys](keys.html#a-sweep-s-columns)"),
        ("# Limits\n[above](#limits) and [keys](keys.md)", "# Limits\n[above](page.html#limits) and [keys](keys.html)"),
        ("[the example](../examples/cnn/README.md)", "the example (`examples/cnn/README.md`)"),
        ("[`.ci/run`](../.ci/run)", "`.ci/run`"),
        ("[a paper](https://example.org/a.md)", None),
        ("`table[0](x)`\n```python\nmodels[name](seed)\n```", None),
        ("```text\n{% if claims.spread.held %}\n```", None),
    ],
)
def test_a_page_keeps_its_words_and_gets_links_that_work(source, published):
    sources = {"page.md": source, "keys.md": "# Keys\n## `long_run`\n## A sweep's columns"}
    page = Chapters(dict, lambda _, compute: compute()).choose_wording("page", manual.for_site("page.md", sources))
    assert page == manual.HEADER + (published or source)


def test_the_copies_follow_the_docs(tmp_path):
    files = {
        "book/manual/removed.md": "# Removed",
        "docs/kept.md": "[Upgrading](../CHANGELOG.md)",
        "CHANGELOG.md": "[Kept](docs/kept.md), [the licence](LICENSE)",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    manual.copy_pages(SimpleNamespace(srcdir=tmp_path / "book"), None)
    assert {page.name: page.read_text() for page in (tmp_path / "book/manual").iterdir()} == {
        "kept.md": f"{manual.HEADER}[Upgrading](changelog.html)",
        "changelog.md": f"{manual.HEADER}[Kept](kept.html), the licence (`LICENSE`)",
    }
