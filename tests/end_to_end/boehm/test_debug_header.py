"""The objects of a program that was built with GC_DEBUG have their types and their sites."""

from end_to_end.harness import built_program, launch


def test_types_fields_and_sites_come_from_behind_the_header(tmp_path):
    (tmp_path / "rules.toml").write_text("[[rule]]\nsite = 'debug_header.c:20'\nmax_count = 499\n")
    with launch("shell", built_program("boehm_debug_header")) as stop:
        answer = stop.json("roots {text} --ignore stacks")
        sites = {site["site"]: site["count"] for site in stop.json("sites")["sites"]}
        assert stop.json("blocks --type row")["count"] == 1000
        assert stop.gc(f"audit --rules {tmp_path}/rules.toml").status == 1
    path = next(path for path in answer["paths"] if path["root"]["name"] == "g_rows")
    assert [(hop["type"], hop["field"]) for hop in path["hops"]] == [
        ("row", "columns"),
        ("row*[10]", "[7]"),
        ("row", "text"),
        ("char[100]", None),
    ]
    assert answer["block"]["site"] == "debug_header.c:21"
    assert [sites[f"debug_header.c:{line}"] for line in range(18, 22)] == [500] * 4
