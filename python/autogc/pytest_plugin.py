"""The `gc_run` fixture: runs a program, and asserts things about its heap at its checkpoints.

    pytest_plugins = ["autogc.pytest_plugin"]  # In conftest.py.

    def test_closing_frees_the_document(gc_run):
        run = gc_run("./editor", "--self-test")
        run.assert_collectable("Document", at="after-close")
        run.assert_no_growth(since="warm", at="after-close")

A failed assertion shows the path from a root. So does one that cannot be decided, with the cause.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

import pytest

from autogc.heap import Heap, open_snapshot

_AUTOGC = Path(__file__).resolve().parents[4] / "bin/autogc"
_Word = Union[str, "os.PathLike[str]"]


def _write_rule(path: Path, keys: Mapping[str, object]) -> Path:
    # TOML writes strings, numbers, booleans and lists as JSON does.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
    path.write_text("\n".join(["[[rule]]", *lines, ""]), encoding="utf-8")
    return path


class AuditedRun:
    """A program that has ended, with a snapshot of each checkpoint that it came to."""

    def __init__(self, folder: Path, snapshots: Sequence[Mapping[str, Any]], output: str) -> None:
        self._folder = folder
        self._snapshots = [(each["checkpoint"], Path(each["file"])) for each in snapshots]
        self.output = output
        """What the program wrote to standard output and standard error."""

    def __repr__(self) -> str:
        return f"<AuditedRun with checkpoints {self.checkpoints}>"

    @property
    def checkpoints(self) -> list[str]:
        """The names of the checkpoints that were reached, once for each visit, in order."""
        return [name for name, _ in self._snapshots]

    def heap(self, at: str = "exit") -> Heap:
        """The heap at the last visit to a checkpoint."""
        __tracebackhide__ = True
        return open_snapshot(self._snapshots[self._visits(at)[-1]][1])

    def assert_collectable(self, type: str | None = None, *, at: str = "exit", **rule: Any) -> None:
        """No block of the type is reachable at any visit to the checkpoint.

        Further keywords are a rule's: site="parse", tracked=True, ignore=["stacks"].
        """
        __tracebackhide__ = True
        chosen = {"type": type} if type else {}
        for visit in self._visits(at):
            self._check(visit, {"name": "is collectable", **chosen, "max_count": 0, **rule})

    def assert_no_growth(self, *, since: str, at: str = "exit", **rule: Any) -> None:
        """At each visit to `at`, no more is reachable than at the last visit to `since` before it.

        Further keywords are a rule's: type="Edit", max_bytes_growth="4 KiB".
        """
        __tracebackhide__ = True
        starts = self._visits(since)
        visits = self._visits(at)[1:] if at == since else self._visits(at)
        if not visits or visits[0] < starts[0]:
            pytest.fail(f"checkpoint {since!r} was not reached before {at!r}")
        has_limit = "max_count_growth" in rule or "max_bytes_growth" in rule
        limits = {} if has_limit else {"max_count_growth": 0, "max_bytes_growth": 0}
        for visit in visits:
            baseline = self._snapshots[max(start for start in starts if start < visit)][1]
            self._check(visit, {"name": "no growth", "baseline": baseline.name, **limits, **rule})

    def _visits(self, checkpoint: str) -> list[int]:
        __tracebackhide__ = True
        visits = [index for index, name in enumerate(self.checkpoints) if name == checkpoint]
        if not visits:
            known = ", ".join(dict.fromkeys(self.checkpoints))
            pytest.fail(f"checkpoint {checkpoint!r} was never reached; the program came to {known}")
        return visits

    def _check(self, visit: int, rule: Mapping[str, object]) -> None:
        __tracebackhide__ = True
        rules = _write_rule(self._folder / "rule.toml", rule)
        done = subprocess.run(
            [_AUTOGC, "audit", "--rules", rules.name, "--snapshot", self._snapshots[visit][1]],
            cwd=self._folder,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            pytest.fail((done.stdout + done.stderr).strip())


def _run(folder: Path, command: Sequence[_Word], options: Mapping[str, Any]) -> AuditedRun:
    __tracebackhide__ = True
    # An audit needs a rule. This one's limit cannot be exceeded, but it still keeps an incomplete
    # heap from passing.
    rules = _write_rule(folder / "run.toml", {"name": "the heap is whole", "max_count": 2**62})
    done = subprocess.run(
        [_AUTOGC, "audit", "--json", "--rules", rules, "--save-snapshots", folder, "--", *command],
        capture_output=True,
        text=True,
        errors="replace",
        **options,
    )
    if done.returncode != 0:
        pytest.fail(done.stderr.strip())
    return AuditedRun(folder, json.loads(done.stdout)["snapshots"], done.stderr)


@pytest.fixture
def gc_run(tmp_path: Path) -> Callable[..., AuditedRun]:
    """gc_run(PROGRAM, *ARGS, **options) runs a program to its end, and fails if the program does.

    The options are subprocess.run's: cwd, env, input, timeout.
    """

    def run(*command: _Word, **options: Any) -> AuditedRun:
        __tracebackhide__ = True
        return _run(Path(tempfile.mkdtemp(prefix="heaps-", dir=tmp_path)), command, options)

    return run
