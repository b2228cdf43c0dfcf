"""The collector's examples do what the manual says, and the manual quotes them truly."""

import re

import pytest
from end_to_end.harness import SOURCE_DIR, built_program, compile_program, launch, run

EXAMPLES = SOURCE_DIR / "docs/examples"
MANUAL = SOURCE_DIR / "docs/using-the-collector.md"
RULES = ["store", "copy", "global", "malloc", "thread"]


def output_of(*command, env=None):
    done = run(command, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_manuals_code_is_that_of_the_examples():
    def squeezed(text):
        return " ".join(text.split())

    sources = squeezed("".join(file.read_text() for file in (EXAMPLES / "collector").iterdir()))
    blocks = re.findall(r"^```(?:c|cpp)\n(.*?)^```", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
    assert len(blocks) == 2 + len(RULES)
    for block in blocks:
        assert squeezed(block) in sources


def test_the_manual_lists_each_environment_variable_that_the_collector_reads():
    sources = [
        file.read_text()
        for folder in ("api", "collect", "heap", "os", "references", "threads")
        for file in (SOURCE_DIR / "libauto" / folder).glob("*.cpp")
    ]
    read = set(re.findall(r'"(AUTO_[A-Z_]+)"', "".join(sources)))
    table = MANUAL.read_text().split("## Environment")[1]
    first_column = "".join(re.findall(r"^\|.*?\|", table, re.MULTILINE))
    assert set(re.findall(r"AUTO_[A-Z_]+", first_column)) == read


def test_first_programs(tmp_path):
    assert output_of(built_program("first_c")) == f"{sum(range(9_999_001, 10_000_001))}\n"
    assert output_of(built_program("first_cpp")) == "test, then ship\n"
    by_clang = compile_program(
        EXAMPLES / "collector/first.cpp",
        tmp_path / "first",
        compiler="clang++",
        flags=("-Wall", "-Wextra", "-Werror"),
    )
    assert output_of(by_clang, env={"AUTO_CHECK": "1", "AUTO_STRESS": "1"}) == "test, then ship\n"


@pytest.mark.parametrize("rule", RULES)
def test_the_right_way_keeps_the_block_and_the_wrong_way_loses_it(rule):
    assert output_of(built_program("barrier_rules"), f"{rule}_right") == "kept\n"
    assert output_of(built_program("barrier_rules"), f"{rule}_wrong") == "lost\n"


def test_a_plain_zone_forgives_all_but_malloc_memory():
    forgiven = [
        output_of(built_program("barrier_rules"), f"{rule}_wrong", env={"AUTO_PLAIN_STORES": "1"})
        for rule in RULES
    ]
    assert forgiven == ["lost\n" if rule == "malloc" else "kept\n" for rule in RULES]


@pytest.mark.parametrize("zone", [[], ["--barriers"]], ids=["plain", "barriered"])
@pytest.mark.parametrize(
    "env", [{}, {"AUTO_STRESS": "1", "AUTO_CHECK": "1"}], ids=["normal", "stress"]
)
def test_the_interpreters_tour_prints_what_its_comments_say(zone, env):
    tour = EXAMPLES / "interpreter/tour.lisp"
    expected = re.findall(r"^\(print .*  ; (.*)$", tour.read_text(), re.MULTILINE)
    assert output_of(built_program("lisp"), *zone, tour, env=env).splitlines() == expected


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("(car 1)", "expected a pair, found 1"),
        ("(1 2)", "expected a function, found 1"),
        ("missing", "missing is not defined"),
        ("(cons 1)", "wrong number of arguments"),
        ("((lambda () 1) 2)", "wrong number of arguments"),
        ("(/ 1 0)", "division by zero"),
        ("(* 9223372036854775807 2)", "the result does not fit in 64 bits"),
        ("9223372036854775808", "9223372036854775808 does not fit in 64 bits"),
        ("(vector-ref (vector) -1)", "the vector has no item -1"),
        ("(define (f) (+ 1 (f))) (f)", "nested too deeply"),
        ("(" * 100_000, "nested too deeply"),
        ("(print 1", "a ')' is missing"),
        (")", "a ')' closes nothing"),
        ("'", "nothing follows a quote"),
    ],
    ids=range(14),
)
def test_the_interpreter_explains_a_bad_program(program, message):
    done = run([built_program("lisp"), "/dev/stdin"], input=program)
    assert (done.returncode, done.stderr) == (1, f"/dev/stdin: {message}\n")


def test_the_inspector_knows_types_and_the_lines_that_made_them_without_rtti():
    program = built_program("first_cpp")
    with launch("gdb", program, env={"AUTO_ALLOC_LOG": "1"}, stop_at="exit") as stop:
        plan = stop.text("block g_plan")
        subtask = stop.text("roots g_plan.pointer_->subtasks.elements_.pointer_[0]")
    source = (EXAMPLES / "collector/first.cpp").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if 'make<Task>("ship")' in text)
    assert "Task" in plan and f"first.cpp:{line}" in plan
    assert "g_plan" in subtask and ".subtasks" in subtask
