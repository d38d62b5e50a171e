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
    for name in ("book/manual.md", "book/manual/removed.md", "docs/kept.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"# {name}")
    manual.copy_pages(SimpleNamespace(srcdir=tmp_path / "book"), None)
    assert (tmp_path / "book/manual/removed.md").exists()  # so far these are a user's own chapters
    (tmp_path / "book/manual.md").write_bytes(b"---\npublishes: docs\n---\n")
    manual.copy_pages(SimpleNamespace(srcdir=tmp_path / "book"), None)
    assert {page.name: page.read_text() for page in (tmp_path / "book/manual").iterdir()} == {
        "kept.md": f"{manual.HEADER}# docs/kept.md"
    }
