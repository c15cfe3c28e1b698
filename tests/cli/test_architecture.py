"""docs/architecture.md stays true."""

import re

from support.tool import PROJECT


def test_dependencies_point_one_way():
    order = re.findall(r"^\| `(\w+)` \|", (PROJECT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert sorted(order) == sorted(path.name for path in (PROJECT / "builder").iterdir() if path.is_dir())
    for rank, folder in enumerate(order):
        for source in (PROJECT / "builder" / folder).rglob("*.[ch]"):
            assert set(re.findall(r'#include "(\w+)/', source.read_text())) <= set(order[: rank + 1]), source


def test_the_readme_lists_every_page_and_no_link_is_dead():
    pages = sorted((PROJECT / "docs").glob("*.md"))
    assert [page.name for page in pages if f"(docs/{page.name})" not in (PROJECT / "README.md").read_text()] == []
    for page in PROJECT / "README.md", *pages:
        for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
