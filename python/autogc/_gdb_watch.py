"""The breakpoint and watchpoint behind `gc watch` in GDB. See debugger/commands/stopper.h."""

from __future__ import annotations

import gdb

from autogc.errors import Error


class _Point(gdb.Breakpoint):
    """Stops in silence, and notes the thread, for which the stop's handler then reports."""

    def __init__(self, stopper: GdbStopper, place: str, **kind: int) -> None:
        super().__init__(place, internal=True, **kind)
        self.silent = True
        self._stopper = stopper
        self.marks: list[tuple[int, int]] = []

    def stop(self) -> bool:
        memory = gdb.selected_inferior().read_memory
        if self.marks and all(bytes(memory(mark, 1))[0] & mask for mark, mask in self.marks):
            return False
        self._stopper.stopped_threads.add(gdb.selected_thread().global_num)
        return True


class GdbStopper:
    def __init__(self) -> None:
        self.stopped_threads: set[int] = set()
        self._breakpoint: _Point | None = None
        self._watchpoint: _Point | None = None
        self._frame_to_show: int | None = None
        gdb.events.stop.connect(self._on_stop)
        gdb.events.exited.connect(self._on_exit)

    def stop_in(self, function: str) -> None:
        _delete(self._breakpoint)
        self._breakpoint = None
        if not function:
            return
        try:
            gdb.parse_and_eval(f"&{function}")
        except gdb.error:
            raise Error(f"GDB cannot stop in {function}: is the program stripped?") from None
        self._breakpoint = _Point(self, function)

    def stop_when_unmarked(self, counter: int, marks: list[tuple[int, int]]) -> None:
        _delete(self._watchpoint)
        self._watchpoint = None
        if not marks:
            return
        # The expression is C, whatever the language of the present frame.
        language = gdb.parameter("language")
        gdb.execute("set language c", to_string=True)
        try:
            place = f"*(unsigned long *) {counter:#x}"
            self._watchpoint = _Point(self, place, type=gdb.BP_WATCHPOINT, wp_class=gdb.WP_WRITE)
        finally:
            gdb.execute(f"set language {language}", to_string=True)
        self._watchpoint.marks = marks

    def selected_thread(self) -> int:
        return int(gdb.selected_thread().ptid[1])

    def show_frame(self, number: int) -> None:
        self._frame_to_show = number

    def _on_stop(self, _event: object) -> None:
        thread = gdb.selected_thread()
        if thread is None or thread.global_num not in self.stopped_threads:
            return
        self.stopped_threads.remove(thread.global_num)
        self._frame_to_show = 0
        try:
            gdb.execute("gc watch --stopped")
        except gdb.error as error:
            gdb.write(f"A watch has stopped the program, but: {error}\n", gdb.STDERR)
        gdb.execute(f"frame {self._frame_to_show}")

    def _on_exit(self, _event: object) -> None:
        self.stopped_threads.clear()
        self.stop_in("")
        self.stop_when_unmarked(0, [])


def _delete(point: _Point | None) -> None:
    if point is not None and point.is_valid():
        point.delete()
