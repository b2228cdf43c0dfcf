"""Debian's unmodified programs on the drop-in."""

import re

import pytest
from end_to_end.harness import AUTOGC, DROP_IN_DIR, FRONT_ENDS, launch, run
from workloads.programs import workload


# An AUTO_STRESS above 1 is the number of allocations between collections. nix and poke allocate
# tens of millions of times, so they get a large one.
@pytest.mark.parametrize(("name", "stress"), [("w3m", "1"), ("nix", "30011"), ("poke", "30011")])
def test_output_is_the_same_bytes_as_on_stock_libgc(name, stress, tmp_path):
    work = workload(name, tmp_path)
    stock = run(work.command, env=work.env)
    assert stock.returncode == 0
    assert len(stock.stdout) > 10
    for options in ({}, {"AUTO_STRESS": stress}, {"AUTO_TRACK_PAGES": "1", "AUTO_CHECK": "1"}):
        ours = run([AUTOGC, "run", "--", *work.command], env=work.env | options)
        assert (ours.returncode, ours.stderr) == (0, stock.stderr), options
        assert ours.stdout == stock.stdout, options


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_block_of_w3m_has_a_path_from_a_named_root_at_exit(front_end, tmp_path):
    work = workload("w3m", tmp_path)
    env = {**work.env, "LD_LIBRARY_PATH": str(DROP_IN_DIR)}
    with launch(front_end, work.program, work.args, env=env, stop_at="exit") as stop:
        (zone,) = stop.json("stats")["zones"]
        assert zone["mode"] == "plain"
        assert zone["figures"]["full_collections"] > 5
        block = stop.json("top --ignore stacks")["holders"][0]["block"]["address"]
        answer = stop.json(f"roots {block} --ignore stacks")
        assert answer["status"] == "reachable"
        path = answer["paths"][0]
        assert path["root"]["kind"] == "global"
        assert re.fullmatch(r"[A-Za-z_]\w*|w3m\+0x[0-9a-f]+", path["root"]["name"])
        assert path["hops"][-1]["address"] == block
        assert f"global {path['root']['name']}" in stop.text(f"roots {block} --ignore stacks")
