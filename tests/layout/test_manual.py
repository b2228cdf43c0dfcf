"""The manual's pages lead to each other, and to files that exist."""

import re

from end_to_end.harness import SOURCE_DIR

README = SOURCE_DIR / "README.md"
PAGES = sorted((SOURCE_DIR / "docs").glob("*.md"))


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links_of(page):
    """Each as (file, anchor)."""
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_leads_to_every_page():
    assert set(PAGES) <= {file for file, _ in links_of(README)}


def test_every_link_leads_somewhere():
    assert [
        (page.name, file.name, anchor)
        for page in (README, *PAGES)
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ] == []
