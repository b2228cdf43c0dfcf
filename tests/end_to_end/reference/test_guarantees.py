"""docs/guarantees.md names, for each promise, tests that exist."""

import re

from end_to_end.harness import SOURCE_DIR


def test_every_promise_names_its_tests():
    page = (SOURCE_DIR / "docs/guarantees.md").read_text()
    tables = re.findall(r"\| Promise \| Checked by \|\n.*\n((?:\|.*\n)+)", page)
    assert tables
    for row in "".join(tables).splitlines():
        paths = re.findall(r"`(\w+/[\w/.]*)`", row.split(" | ")[-1])
        assert paths, row
        for path in paths:
            assert (SOURCE_DIR / "tests" / path).exists(), path
