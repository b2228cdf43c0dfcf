"""The collectors' stop signals pass unseen from the start. A real crash still stops."""

import signal

import pytest
from end_to_end.debuggers.subject import COLLECTORS, ON_LIBAUTO, launch_subject
from end_to_end.harness import DEBUGGERS

SETTINGS = {
    **COLLECTORS,
    "libauto on SIGUSR1": {**ON_LIBAUTO, "AUTO_STOP_SIGNAL": str(signal.SIGUSR1.value)},
    "libauto on another real-time signal": {**ON_LIBAUTO, "AUTO_STOP_SIGNAL": "50"},
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_stepping_through_threaded_collections(front_end, setting):
    # Five collections come before the breakpoint, and so before any gc command.
    with launch_subject(front_end, "collections", env=SETTINGS[setting]) as stop:
        stop.do("finish")
        while "collected" not in stop.names:
            report = stop.do("next")
            assert "signal" not in report.lower()
            assert "GC_gcollect();" in report or "tell(" in report or "real crash" in report
        assert "SIGSEGV" in stop.do("continue")
        assert stop.json("roots {last}")["status"] == "reachable"
