"""How the tests of this folder start subject.cpp."""

from end_to_end.harness import DROP_IN_DIR, built_program, launch

COLLECTORS = {"libauto": {"LD_LIBRARY_PATH": str(DROP_IN_DIR)}, "Boehm GC": {}}
ON_LIBAUTO = COLLECTORS["libauto"]


def subject():
    return built_program("front_end_subject")


def launch_subject(front_end, *args, env=ON_LIBAUTO, **options):
    return launch(front_end, subject(), args, env=env, **options)


def status_of(stop, name):
    return stop.json(f"roots {{{name}}}")["status"]


def assert_finds_the_list(stop):
    """The answers that subject.cpp's first stop must give, however it is read."""
    answer = stop.json("roots {last}")
    (path,) = [path for path in answer["paths"] if path["root"]["name"] == "g_head"]
    hops = [int(hop["address"], 16) for hop in path["hops"]]
    assert hops == [stop.names[name] for name in ("head", "middle", "last")]
    assert status_of(stop, "lost") == "unreachable"


def assert_fails(answer, *phrases):
    assert answer.status == 2, answer.text
    assert "\n" not in answer.error
    for phrase in phrases:
        assert phrase in answer.error
