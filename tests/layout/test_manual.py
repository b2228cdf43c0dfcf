"""The manual's pages lead to each other, and to files that exist."""

from end_to_end.harness import SOURCE_DIR
from manual_links import dead_links_in, links_of, pages_in


def test_the_readme_leads_to_every_page():
    readme, *pages = pages_in(SOURCE_DIR)
    assert set(pages) <= {file for file, _ in links_of(readme)}


def test_every_link_leads_somewhere():
    assert dead_links_in(SOURCE_DIR) == []
