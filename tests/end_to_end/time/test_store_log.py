"""Paths say which line made each link."""

import pytest
from end_to_end.harness import DEBUGGERS, autogc, launch
from end_to_end.time.programs import COMPILER_FOR, line, program

RULES = '[[rule]]\nname = "no boxes"\ntype = "Box"\nmax_count = 0\n'


def path_from(global_name, answer):
    (path,) = (one for one in answer["paths"] if global_name in str([one["root"], one["owner"]]))
    return path


def stored_lines(path):
    return [hop["stored_at"] for hop in path["hops"]]


def links_to_box():
    return [line("GROW"), line("LISTEN"), line("BODY"), line("ATTACH"), None]


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_the_log_has_what_was_stored_since_it_was_switched_on(front_end):
    with launch(front_end, program("browser.cpp", COMPILER_FOR[front_end]), ["links"]) as stop:
        assert stop.json("store-log")["enabled"] is False
        assert stop.json("store-log on")["enabled"] is True
        stop.resume()
        path = path_from("g_browser", stop.json("roots {box}"))
        assert stored_lines(path) == links_to_box()
        assert "stored_at" not in path["root"]
        assert f"[0].document  stored at {line('LISTEN')}\n" in stop.text("roots {box}")
        assert f", set at {line('PIN')}\n" in stop.text("roots {pinned}")
        assert f", set at {line('KEEP')}\n" in stop.text("roots {recent}")
        assert f".child  stored at {line('ATTACH')}\n" in stop.text("refs {box}")
        assert stop.json("store-log off")["enabled"] is False


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_snapshots_and_audits_have_the_lines(level):
    built = program("browser.cpp", "gcc", level)
    with launch("shell", built, ["links"], env={"AUTO_STORE_LOG": "1"}) as stop:
        stop.resume()
        snapshot, rules, page = (stop.folder / name for name in ("snap", "rules.toml", "page.html"))
        stop.text(f"snapshot {snapshot}")
        answer = autogc("roots", hex(stop.names["box"]), "--snapshot", snapshot, "--json")
        path = path_from("g_browser", answer.json)
        assert (path["root"]["stored_at"], stored_lines(path)) == (line("BROWSER"), links_to_box())
        rules.write_text(RULES + 'held_through = "g_browser"\n')
        audit = autogc("audit", "--rules", rules, "--snapshot", snapshot, "--html", page)
        assert audit.status == 1, audit.error
        for report in (audit.text, page.read_text()):
            assert f"stored at {line('LISTEN')}" in report


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_store_that_ends_its_function_has_its_own_line_and_a_plain_store_has_none(compiler):
    with launch("shell", program("lists.c", compiler), env={"AUTO_STORE_LOG": "1"}) as stop:
        hops = stored_lines(path_from("g_list", stop.json("roots {last}")))
        assert hops == [line("LINK", "lists.c")] * 50 + [None, None]
        assert f"stored at {line('LINK', 'lists.c')}  (x 50)" in stop.text("roots {linked}")
        assert "stored at" not in stop.text("roots {last} --ignore stacks")
