"""A question gets the same answer whatever was asked before it, and in either format."""

import random
import re

import autogc
import pytest
from end_to_end.harness import built_program, make_core

OF_THE_HEAP = ["top", "types", "types --ignore stacks", "blocks --sort retained --limit 3"]
OF_A_BLOCK = ["block {}", "roots {}", "roots {} --max-paths 1", "refs {}", "cut {}"]


# The second heap is so large that sizes and inferred types are found only when they are needed.
@pytest.fixture(
    scope="module",
    params=[("graph_scenes", "document", "edit"), ("graph_long_lists", "last_answer", "item")],
    ids=["small", "large"],
)
def subject(request, tmp_path_factory):
    program, block, type_name = request.param
    core = make_core(built_program(program), tmp_path_factory.mktemp("answers") / "core")
    questions = [question.format(hex(core.names[block])) for question in OF_A_BLOCK]
    return core, [*questions, *OF_THE_HEAP, f"roots --type {type_name}"]


def ask(core, questions):
    """The answers of one session, each without the warning that text gives only once."""

    def answer(heap, words):
        options = dict(re.findall(r"--(\S+) ?([^-\s]*)", words))
        operands = words.split(" --")[0].split()
        text = heap.text(*operands, **{name: value or True for name, value in options.items()})
        return re.sub(r"warning: the .* registers cannot be read.*\n", "", text).strip()

    with autogc.open_core(core.path, core.program) as heap:
        return {question: answer(heap, question) for question in questions}


def test_the_order_of_questions_changes_no_answer(subject):
    core, questions = subject
    both = [question + form for question in questions for form in ("", " --json")]
    first = ask(core, both)
    assert ask(core, reversed(both)) == first
    assert ask(core, random.Random(1).sample(both, len(both))) == first

    # JSON may say more, but it has every block and root slot that the text has chosen.
    for question in questions:
        in_text, in_json = (
            set(re.findall(r"0x[0-9a-f]+", first[question + form])) for form in ("", " --json")
        )
        if not question.startswith("roots") or "--type" in question:
            assert in_text <= in_json, question
        for root in re.findall(r"^\d+\. (global .*|thread .*)$", first[question], re.M):
            assert root.replace('"', '\\"') in first[question + " --json"], question
