"""A breakpoint on each error hook stops, after its log line, with the library stripped."""

import re

from end_to_end.harness import BUILD_DIR, GDB, built_program, run

HOOKS = [
    "auto_refcount_underflow_error",
    "auto_zone_thread_registration_error",
    "auto_zone_thread_local_error",
    "auto_zone_global_data_memmove_error",
    "auto_zone_association_error",
    "auto_zone_unscanned_store_error",
    "auto_zone_resurrection_error",
]


def test_each_mistake_logs_a_line_and_then_reaches_its_own_hook(tmp_path):
    for library in (BUILD_DIR / "lib").glob("libauto.so*"):
        if not library.name.endswith(".py"):
            assert run(["strip", "-o", tmp_path / library.name, library]).returncode == 0
    commands = [
        "handle SIG41 nostop noprint pass",
        "set breakpoint pending on",
        "set print thread-events off",
        f"set environment LD_LIBRARY_PATH {tmp_path}",
        *(f'dprintf {hook},"hook {hook}\\n"' for hook in HOOKS),
        "run 2>&1",
    ]
    options = [word for command in commands for word in ("-ex", command)]
    output = run([*GDB, "-batch", *options, built_program("misuse")]).stdout
    events = re.findall(r"^(?:hook (\w+)|libauto: .*)$", output, re.MULTILINE)
    # The last line says what became of the resurrected object.
    assert events == [event for hook in HOOKS for event in ("", hook)] + [""], output
    assert "exited normally" in output
