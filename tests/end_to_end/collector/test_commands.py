"""The commands that look inside the collector, on scenes.cpp, whose answers are known."""

import re

import pytest
from end_to_end.harness import (
    FRONT_ENDS,
    SOURCE_DIR,
    autogc,
    built_program,
    compile_program,
    launch,
    make_core,
)

LISTS = ["globals", "weak", "associations", "threads", "locks", "cards", "verify"]
AT_FIRST_STOP = [
    *LISTS,
    "cards {table+2400}",
    "cards {own}",
    "registers keeper",
    "stack keeper",
    "stack 1",
    "stack stranger",
]
QUESTIONS = [
    [
        *AT_FIRST_STOP,
        *(f"{command} --json" for command in AT_FIRST_STOP),
        *("verify --strict", "stack 1 --all", "registers", "stack", "threads --limit 2"),
        *("stack nobody", "cards 0x10", "locks --zone app", "globals --zone other"),
    ],
    ["verify --limit all", "verify --json", "verify --limit 1"],
    ["threads --json", "verify --json", "cards --json", "roots {list} --json"],
    ["verify --json", "roots {closing} --json", "roots {closing_child} --json"],
]


class Scene:
    """Every answer from one run."""

    def __init__(self, front_end):
        self.answers = []
        with launch(front_end, built_program("collector_scenes")) as stop:
            if front_end != "shell":
                listing = {"gdb": "info threads", "lldb": "thread list"}[front_end]
                self.debuggers_threads = stop.do(listing)
            for number, commands in enumerate(QUESTIONS):
                if number != 0:
                    stop.resume()
                self.answers.append({command: self._ask(stop, command) for command in commands})
            self.names = dict(stop.names)
        self.front_end = front_end

    @staticmethod
    def _ask(stop, command):
        if stop.front_end == "shell":  # A core has no thread names.
            command = re.sub("keeper|stranger", lambda name: str(stop.names[name[0]]), command)
        return stop.gc(command)

    def __getitem__(self, name):
        return hex(self.names[name])

    def json(self, command, stop=0):
        return self.answers[stop][command + " --json"].json

    def text(self, command, stop=0):
        answer = self.answers[stop][command]
        assert answer.status != 2, answer.error
        return answer.text

    def thread(self, name, stop=0):
        (found,) = [
            t for t in self.json("threads", stop)["threads"] if t["os_id"] == self.names[name]
        ]
        return found


@pytest.fixture(scope="module", params=FRONT_ENDS)
def scene(request):
    return Scene(request.param)


def test_globals_lists_each_registered_slot_even_an_empty_one(scene):
    answer = scene.json("globals")
    assert {slot["name"]: slot["value"] for slot in answer["globals"]} == {
        "g_list": scene["list"],
        "g_shape": scene["shape"],
        "g_table": scene["table"],
        "g_nothing": "0x0",
    }
    assert answer["count"] == 4
    assert re.search(rf"g_list \(scenes.cpp:\d+\) +Node {scene['list']}", scene.text("globals"))


def test_weak_says_which_slot_will_be_cleared(scene):
    by_target = {slot["value"]: slot for slot in scene.json("weak")["weak_slots"]}
    assert by_target.keys() == {scene["list"], scene["doomed"]}
    live, doomed = by_target[scene["list"]], by_target[scene["doomed"]]
    assert (live["name"], live["status"], live["has_callback"]) == (
        "g_weak_live",
        "reachable",
        False,
    )
    assert (doomed["from"]["address"], doomed["offset"]) == (scene["bytes"], 16)
    assert (doomed["status"], doomed["has_callback"]) == ("unreachable", True)
    assert "2 weak slots, of which 1 will be cleared" in scene.text("weak")


def test_associations_have_owner_key_and_value(scene):
    by_value = {one["value"]: one for one in scene.json("associations")["associations"]}
    assert by_value.keys() == {scene["of_block"], scene["of_global"]}
    of_block, of_global = by_value[scene["of_block"]], by_value[scene["of_global"]]
    assert (of_block["owner"], of_block["key_name"]) == (scene["list"], "g_key")
    assert (of_global["owner_name"], of_global["key"]) == ("g_owner", "0x7")
    assert re.search(r"global g_owner +0x7 +Node", scene.text("associations"))


def test_threads_shows_state_and_blocker(scene):
    right = scene.thread("right")
    assert (right["state"], right["zones"]) == ("blocked", ["app"])
    blocker = right["waiting_for"]
    assert (blocker["monitor"], blocker["count"]) == ("accounts", 2)
    assert blocker["owner"]["os_id"] == scene.names["left"]
    sleeper = scene.thread("sleeper")
    assert (sleeper["state"], sleeper["waiting_for"]["monitor"]) == ("waiting", "work queue")
    assert re.search(
        r'waits for "accounts", which thread \d+.* holds \(count 2\)', scene.text("threads")
    )
    assert re.search(r"\d+ more threads; --limit", scene.text("threads --limit 2"))


def test_threads_shows_local_blocks_and_thread_storage(scene):
    keeper = scene.thread("keeper")
    assert (keeper["local_blocks"], keeper["local_bytes"], keeper["enlivening"]) == (7, 224, False)
    stored = {value["value"]: value for value in keeper["thread_storage"]}
    assert stored.keys() == {scene["list"], scene["shape"]}
    assert stored[scene["list"]]["name"] == "t_current"
    assert "key" in stored[scene["shape"]]["name"]
    assert not any(value["is_root"] for value in stored.values())
    if scene.front_end != "shell":  # A core has no thread names or priorities.
        assert (keeper["name"], keeper["priority"]) == ("keeper", 19)


def test_threads_points_out_an_unregistered_holder(scene):
    stranger = scene.thread("stranger")
    assert not stranger["registered"] and stranger["heap_pointers"] >= 1
    assert scene.text("threads").count("is not registered, but holds") == 1


def test_threads_have_the_debuggers_numbers(scene):
    threads = scene.json("threads")["threads"]
    assert [thread["number"] for thread in threads] == list(range(1, len(threads) + 1))
    patterns = {"gdb": r"(\d+) +Thread \S+ \(LWP (\d+)\)", "lldb": r"thread #(\d+): tid = (\d+)"}
    if scene.front_end in patterns:
        listed = re.findall(patterns[scene.front_end], scene.debuggers_threads)
        assert [(int(n), int(id)) for n, id in listed] == [
            (t["number"], t["os_id"]) for t in threads
        ]


def test_locks_prints_the_deadlock_as_its_cycle(scene):
    answer = scene.json("locks")
    (cycle,) = answer["deadlocks"]
    steps = {(s["thread"]["os_id"], s["monitor"], s["owner"]["os_id"]) for s in cycle}
    left, right = scene.names["left"], scene.names["right"]
    assert steps == {(left, "ledger", right), (right, "accounts", left)}
    monitors = {monitor["name"]: monitor for monitor in answer["monitors"]}
    accounts = monitors["accounts"]
    assert (accounts["count"], accounts["acquisitions"], accounts["waiter_count"]) == (2, 2, 2)
    assert {waiter["os_id"] for waiter in accounts["waiters"]} == {right, scene.names["bystander"]}
    (sleeper,) = monitors["work queue"]["awaiting_notification"]
    assert sleeper["os_id"] == scene.names["sleeper"]
    assert "destroyed" not in monitors
    assert not monitors["arena"]["belongs_to_program"] and monitors["arena"]["acquisitions"] > 0
    assert scene.text("locks").startswith("Deadlock of 2 threads:")


def test_cards_shows_the_one_dirty_card_and_its_pointer(scene):
    answer = scene.json("cards")
    (card,) = answer["dirty_cards"]
    assert card == scene.json("cards {table+2400}")["card"]
    assert int(card["address"], 16) == (scene.names["table"] + 2400) // 512 * 512
    assert card["first_cell"] == scene["table"]
    assert [block["address"] for block in card["blocks"]] == [scene["table"]]
    (pointer,) = card["old_to_young"]
    assert (pointer["offset"], pointer["value"]) == (2400, scene["young"])
    counts = answer["card_map"]
    assert counts["count"] == sum(counts[look] for look in ("dirty", "clean", "exempt", "unused"))
    assert counts["count"] == 16 * answer["cross_map"]["count"]
    marks = "".join(answer["picture"])
    assert marks.count("#") == 1 and marks.index("#") == card["index"] // answer["cards_per_mark"]
    local = scene.json("cards {own}")["card"]
    assert (local["state"], len(local["blocks"])) == ("exempt", 7)
    assert f"-> Node {scene['young']}" in scene.text("cards")


def pointers_on(stack):
    return [word for word in stack["words"] if word["block"]]


def test_stack_dumps_every_word_and_names_the_pointers(scene):
    (stack,) = scene.json("stack 1")["threads"]
    (whole,) = stack["ranges"]
    begin, end = int(whole["begin"], 16), int(whole["end"], 16)
    assert begin == int(stack["stack_pointer"], 16) - 128
    assert [int(word["slot"], 16) for word in stack["words"]] == list(range(begin, end, 8))
    (word,) = [word for word in pointers_on(stack) if word["variable"] == "on_stack"]
    assert (word["value"], word["function"], word["is_root"]) == (scene["on_stack"], "main", True)
    assert re.search(
        rf"#1 main\(\).*\n.* on_stack +Node {scene['on_stack']}", scene.text("stack 1")
    )
    assert scene.text("stack 1 --all").count("\n") > len(stack["words"])
    assert scene["own"] in scene.text("stack")


def test_stack_says_that_an_unregistered_threads_words_are_no_roots(scene):
    (stack,) = scene.json("stack stranger")["threads"]
    (word,) = [word for word in pointers_on(stack) if word["variable"] == "unseen"]
    assert (word["value"], word["is_root"]) == (scene["list"], False)


def test_registers_is_a_full_dump(scene):
    (thread,) = scene.json("registers keeper")["threads"]
    registers = {one["name"]: one["words"] for one in thread["registers"]}
    assert {"rax", "r15", "rip"} <= registers.keys() and registers.keys() & {"xmm0", "ymm0", "zmm0"}
    assert registers["rsp"] == [scene.json("stack keeper")["threads"][0]["stack_pointer"]]
    assert re.search(r"^  r15 +0x[0-9a-f]{16}", scene.text("registers keeper"), re.MULTILINE)
    assert "a THREAD or --all shows every register" in scene.text("registers")


def test_bad_operands_get_one_line(scene):
    errors = {command: answer.error for command, answer in scene.answers[0].items()}
    assert errors["stack nobody"] == "no thread has the number, OS id or name 'nobody'"
    assert errors["cards 0x10"] == "0x10 has no card: it is not mapped"
    assert "other" in errors["globals --zone other"]


def test_verify_finds_nothing_in_a_correct_program(scene):
    answer = scene.json("verify")
    assert (answer["problems"], answer["hints"]) == ([], [])
    assert scene.answers[0]["verify --strict"].status == 0


def test_verify_names_each_planted_mistake(scene):
    assert scene.answers[1]["verify --json"].status == 1
    problems = scene.json("verify", 1)["problems"]
    found = {
        (
            problem["kind"],
            problem["value"],
            (problem["holder"]["address"], problem["offset"])
            if problem["holder"]
            else problem["root"]["name"],
        )
        for problem in problems
    }
    assert found == {
        ("missed_barrier", scene["missed_in_table"], (scene["table"], 800)),
        ("missed_barrier", scene["missed_in_layout"], (scene["shape"], 8)),
        ("missed_barrier", scene["missed_in_field"], (scene["list"], 0)),
        ("shared_local_block", scene["local_in_block"], (scene["table"], 1600)),
        ("shared_local_block", scene["local_in_global"], "g_unregistered"),
        ("shared_local_block", scene["on_stack"], "borrowed"),
        ("freed_block", hex(scene.names["freed"] + 8), (scene["table"], 3200)),
    }
    text = scene.text("verify --limit all", 1)
    assert f"Node {scene['list']} .next points to young Node {scene['missed_in_field']}" in text
    assert "6 more problems; --limit" in scene.text("verify --limit 1", 1)


def test_a_finding_has_the_keys_that_the_reference_lists(scene):
    page = (SOURCE_DIR / "docs/commands.md").read_text()
    listed = re.findall(r"`(\w+)`", page.split("\nA problem or a hint has")[1].split("\n\n")[0])
    answer = scene.json("verify", 1)
    assert set().union(*answer["problems"], *answer["hints"]) == set(listed)


def test_verify_only_hints_at_words_that_may_be_no_pointers(scene):
    hints = {hint["value"]: hint for hint in scene.json("verify", 1)["hints"]}
    assert "not a pointer" in hints[scene["in_number"]]["why_hint"]
    assert "not known to be a pointer" in hints[scene["in_untyped"]]["why_hint"]
    assert "unreachable" in hints[scene["in_garbage"]]["why_hint"]
    assert hints[scene["shape"]]["kind"] == "overwritten_weak_slot"
    assert scene["in_skipped_word"] not in hints


def test_during_marking_threads_enliven_and_cards_are_not_judged(scene):
    assert scene.thread("keeper", 2)["enlivening"]
    assert not scene.thread("stranger", 2)["enlivening"]
    assert scene.thread("keeper", 2)["local_blocks"] == 0
    verdict = scene.json("verify", 2)
    assert verdict["problems"] == [] and "marking" in verdict["skipped"][0]
    assert any("mean nothing" in warning for warning in scene.json("cards", 2)["warnings"])
    assert scene.json("roots {list}", 2)["status"] == "reachable"


def test_a_finalizers_pointer_does_not_make_garbage_reachable(scene):
    assert scene.json("verify", 3)["problems"] == []
    for name in ("closing", "closing_child"):
        answer = scene.json(f"roots {{{name}}}", 3)
        assert (answer["status"], answer["block"]["condemned"]) == ("unreachable", True)


def test_audit_runs_verify(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[[rule]]\nname = "sound"\nverify = true\n')
    with launch("shell", built_program("collector_scenes")) as stop:
        assert stop.gc(f"audit --rules {rules}").status == 0
        snapshot = tmp_path / "heap.snapshot"
        stop.text(f"snapshot {snapshot}")
        stop.resume()
        answer = stop.gc(f"audit --rules {rules}")
    assert answer.status == 1 and "from a clean card" in answer.text

    for command in ("associations", "threads", "registers", "stack", "locks", "cards", "verify"):
        answer = autogc(command, "--snapshot", snapshot)
        assert answer.status == 2 and "snapshot" in answer.error, command
    assert "g_list" in autogc("globals", "--snapshot", snapshot).text


def test_on_boehm_a_command_works_or_says_why_not(tmp_path):
    source = tmp_path / "boehm.c"
    source.write_text("""
        #include <gc.h>
        #include "tests/programs/stop_here.h"
        void* g_kept;
        GC_hidden_pointer g_link;
        int main(void) {
          void* volatile on_stack = g_kept = GC_malloc(40);
          g_link = GC_HIDE_POINTER(g_kept);
          GC_general_register_disappearing_link((void**)&g_link, g_kept);
          tell("kept", on_stack);
          stop_here();
        }""")
    program = compile_program(source, tmp_path / "boehm", flags=("-g",), libraries=("gc",))
    core = make_core(program, tmp_path / "core")

    def answer(*words):
        return autogc(*words, "--core", core.path)

    kept = hex(core.names["kept"])
    assert re.search(rf"on_stack .*{kept}", answer("stack").text)
    assert re.search(rf"g_link .*{kept}", answer("weak").text)
    assert re.search(rf"g_kept .*{kept}", answer("globals", "--all").text)
    assert "rsp" in answer("registers", "1").text
    assert answer("threads", "--json").json["threads"][0]["registered"]
    for words in (["associations"], ["locks"], ["cards"], ["verify"], ["alloc-log", "show"]):
        refusal = answer(*words)
        assert refusal.status == 2 and "is on Boehm GC" in refusal.error, words
