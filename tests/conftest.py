"""What every Python test shares: the built `autogc` package is importable."""

import sys

import pytest

pytest.register_assert_rewrite("end_to_end.harness")

from end_to_end.harness import PYTHON_PATH  # noqa: E402

sys.path.insert(0, str(PYTHON_PATH))
