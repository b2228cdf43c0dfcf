"""Reads the relative links of the manual, in the sources or in an installed tree."""

import re


def pages_in(folder):
    """The README in `folder`, and then the pages of its docs/."""
    return [folder / "README.md", *sorted((folder / "docs").glob("*.md"))]


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links_of(page):
    """Each relative link of a page, as (file, anchor). The anchor may be empty."""
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links_in(folder):
    """The links whose file or heading does not exist, as (page, file, anchor)."""
    return [
        (page.name, file.name, anchor)
        for page in pages_in(folder)
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
