"""Objects of the GNU Objective-C runtime have the names of their classes."""

import pytest
from end_to_end.harness import SOURCE_DIR, launch, run
from end_to_end.runtimes.programs import HERE, steps


@pytest.mark.parametrize("flags", [["-g"], []], ids=["with debug info", "without"])
def test_classes_and_instance_variables(flags, tmp_path):
    program = tmp_path / "mail"
    words = ["gcc", "-std=gnu11", "-O2", *flags, f"-I{SOURCE_DIR}", HERE / "mail.m"]
    built = run([*words, "-o", program, "-lobjc_gc", "-lgc"])
    assert built.returncode == 0, built.stderr
    (tmp_path / "rules.toml").write_text(
        "[[rule]]\ntype = 'Item'\nmax_count = 999\n[[rule]]\ntype = 'Draft'\nmax_count = 0\n"
    )
    with launch("shell", program) as stop:
        path = stop.json("roots {first} --ignore stacks")["paths"][0]
        verdicts = stop.json(f"audit --rules {tmp_path}/rules.toml")["verdicts"]
    assert path["root"]["name"] == "g_inbox"
    assert set(steps(path)) == {("Message", "earlier"), ("Message", None)}
    assert [verdict["status"] for verdict in verdicts] == ["failed", "passed"]
