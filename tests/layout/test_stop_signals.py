"""The GDB script must work without the native module, so it repeats facts that the C++ has."""

import ast
import re
import struct

from end_to_end.harness import SOURCE_DIR

SCRIPT = (SOURCE_DIR / "gdb_scripts/autogc_signals.py").read_text()
NATIVE = (SOURCE_DIR / "debugger/front_end/stop_signals.cpp").read_text()
NATIVE_HEADER = (SOURCE_DIR / "debugger/front_end/stop_signals.h").read_text()
FORMAT = (SOURCE_DIR / "libauto/format/published_heap.h").read_text()


def value(text, name):
    return re.search(rf"\b{name} = ([^;\n]+)", text)[1]


def signals(text):
    return re.findall(r"\bSIG[A-Z]+|\b\d+\b", text)


def test_the_same_signals_are_passed():
    native = re.search(r"usual_stop_signals\(\) {(.*?);", NATIVE, re.DOTALL)[1]
    native = native.replace("kDefaultStopSignal", value(FORMAT, "kDefaultStopSignal"))
    assert signals(value(SCRIPT, "_USUAL_SIGNALS")) == signals(native) != []


def test_the_same_signals_are_never_passed():
    native = re.search(r"fault : {(.*?)}", NATIVE)[1]
    assert signals(value(SCRIPT, "_FAULTS")) == signals(native) != []


def test_the_header_is_read_alike():
    header = re.search(r'"(.*)"', value(SCRIPT, "_HEADER"))[1]
    assert struct.calcsize(header) == int(value(NATIVE_HEADER, "kPublishedHeaderBytes"))
    magic = struct.pack("<Q", int(value(FORMAT, "kMagic"), 16))
    assert ast.literal_eval(value(SCRIPT, "_MAGIC")) == magic
