"""The transcripts in docs/boehm.md are what the commands print."""

import re
import shlex

from end_to_end.harness import SOURCE_DIR, autogc, built_program, make_core


def without_addresses(text):
    return re.sub(r"0x[0-9a-f]+", "ADDRESS", text)


def test_transcripts(tmp_path):

    make_core(built_program("boehm_example_server"), tmp_path / "core", stop_at="abort")
    manual = (SOURCE_DIR / "docs/boehm.md").read_text()
    transcripts = re.findall(r"```console\n\$ autogc (.*?)\n(.*?)```", manual, re.DOTALL)
    assert len(transcripts) == 2
    for command, shown in transcripts:
        printed = without_addresses(autogc(*shlex.split(command), cwd=tmp_path).text)
        assert printed.startswith(without_addresses(shown).removesuffix("...\n")), printed
