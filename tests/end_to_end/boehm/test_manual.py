"""The transcripts in docs/boehm.md are what the commands print."""

import re
import shlex

from end_to_end.harness import SOURCE_DIR, autogc, built_program, make_core, without_addresses


def test_transcripts(tmp_path):
    make_core(built_program("boehm_example_server"), tmp_path / "core", stop_at="abort")
    manual = (SOURCE_DIR / "docs/boehm.md").read_text()
    transcripts = re.findall(r"```console\n\$ autogc (.*?)\n(.*?)```", manual, re.DOTALL)
    assert len(transcripts) == 2
    for command, shown in transcripts:
        printed = without_addresses(autogc(*shlex.split(command), cwd=tmp_path).text)
        assert printed.startswith(without_addresses(shown).removesuffix("...\n")), printed


def test_the_line_for_the_drop_in(tmp_path):
    line = re.search(r"```sh\nautogc (.*)", (SOURCE_DIR / "docs/boehm.md").read_text())[1]
    (tmp_path / "page.html").write_text("<p>Some <b>text</b>")
    answer = autogc(*shlex.split(line), cwd=tmp_path, env={"HOME": tmp_path})
    assert (answer.status, answer.text.strip(), answer.error) == (0, "Some text", "")
