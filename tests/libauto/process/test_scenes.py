"""What the inspector says after a library is unloaded, and in the child of a fork."""

import re

from end_to_end.harness import built_program, run


def sections(*arguments):
    done = run([built_program("process_scenes"), *arguments])
    assert done.returncode == 0, done.stderr
    return re.split(r"^== \w+\n", done.stdout, flags=re.MULTILINE)


def test_a_librarys_roots_come_and_go():
    _, *answers = sections()
    assert ["plugin_global" in answer for answer in answers] == [True, False, True, False], answers
    assert ["unreachable" in answer.lower() for answer in answers] == [False, True, False, True]


def test_a_child_lists_only_its_own_thread():
    start, threads = sections("fork")
    assert set(re.findall(r"^ +\d+ +(\d+) ", threads, re.MULTILINE)) == {start.split()[1]}, threads
