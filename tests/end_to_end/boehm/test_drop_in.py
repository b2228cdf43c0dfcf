"""The drop-in libgc.so.1, and `autogc run`."""

import re

import pytest
from end_to_end.harness import (
    AUTOGC,
    DROP_IN_DIR,
    SOURCE_DIR,
    autogc,
    built_program,
    compile_program,
    launch,
    run,
)

DROP_IN = DROP_IN_DIR / "libgc.so.1"
CASES = run([built_program("boehm_contract")], check=True).stdout.split()

# What packages of Debian 12 and 13 import, less the prefix. check_debian_imports.py asks the
# packages themselves.
NEEDED = """
    abort_on_oom add_roots all_interior_pointers allow_register_threads base call_with_alloc_lock
    call_with_gc_active call_with_stack_base clear_roots collect_a_little debug_free debug_malloc
    debug_malloc_atomic debug_malloc_uncollectable debug_register_finalizer_ignore_self disable
    dlopen do_blocking dump enable enable_incremental expand_hp free gcollect gcollect_and_unmap
    general_register_disappearing_link generic_malloc generic_malloc_many get_all_interior_pointers
    get_bytes_since_gc get_dont_expand get_finalize_on_demand get_free_bytes get_free_space_divisor
    get_full_freq get_gc_no get_heap_size get_heap_usage_safe get_java_finalization get_max_retries
    get_my_stackbottom get_oom_fn get_parallel get_prof_stats get_push_other_roots get_stack_base
    get_start_callback get_suspend_signal get_thr_restart_signal get_time_limit get_total_bytes
    get_version get_warn_proc greatest_plausible_heap_addr ignore_warn_proc init invoke_finalizers
    is_heap_ptr is_visible java_finalization least_plausible_heap_addr make_descriptor malloc
    malloc_atomic malloc_atomic_ignore_off_page malloc_atomic_uncollectable malloc_explicitly_typed
    malloc_ignore_off_page malloc_many malloc_uncollectable mark_and_push move_disappearing_link
    new_free_list new_kind new_proc no_dls pthread_create pthread_detach pthread_exit pthread_join
    pthread_sigmask push_all push_all_eager push_conditional push_other_roots realloc
    register_displacement register_finalizer register_finalizer_ignore_self
    register_finalizer_no_order register_finalizer_unreachable register_my_thread remove_roots
    set_all_interior_pointers set_dont_expand set_finalize_on_demand set_finalizer_notifier
    set_free_space_divisor set_handle_fork set_java_finalization set_mark_bit set_max_heap_size
    set_no_dls set_oom_fn set_push_other_roots set_stackbottom set_start_callback set_time_limit
    set_warn_proc stackbottom strdup strndup unregister_disappearing_link unregister_my_thread
"""


def exports(library):
    return {
        line.split()[-1]
        for line in run(["nm", "-D", "--defined-only", library]).stdout.splitlines()
    }


def test_it_exports_what_programs_need_and_only_boehms_names():
    stock = run(["gcc", "-print-file-name=libgc.so.1"]).stdout.strip()
    assert {f"GC_{name}" for name in NEEDED.split()} <= exports(DROP_IN) <= exports(stock)


def test_the_manual_lists_every_export():
    manual = (SOURCE_DIR / "docs/boehm.md").read_text()
    table = manual[manual.index("### What the drop-in provides") : manual.index("### Differences")]
    rows = "".join(line for line in table.splitlines() if line.startswith("|"))
    assert {f"GC_{name}" for name in re.findall(r"`(\w+)`", rows)} == exports(DROP_IN)


@pytest.mark.parametrize("case", CASES)
def test_contract_holds_on_stock_libgc_and_on_the_drop_in(case):
    for prefix in ([], [AUTOGC, "run", "--"]):
        done = run([*prefix, built_program("boehm_contract"), case])
        assert (done.returncode, done.stdout, done.stderr) == (0, "passed\n", ""), prefix


def test_a_bad_heap_size_is_named_and_ignored():
    env = {"GC_INITIAL_HEAP_SIZE": "12 parsecs"}
    done = run([AUTOGC, "run", "--", built_program("boehm_contract"), "roots"], env=env)
    assert done.stdout == "passed\n"
    assert "ignoring GC_INITIAL_HEAP_SIZE" in done.stderr


def compile_text(folder, name, text, **options):
    (folder / name).write_text(text)
    return compile_program(folder / name, folder / "program", **options)


PRINTS_ITS_MAPS = """
#include <gc.h>
#include <stdio.h>
int main(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (int c; (c = getc(maps)) != EOF;) putchar(c);
  return GC_malloc(1) != NULL ? 7 : 1;
}
"""


@pytest.mark.parametrize(
    "flags", [[], ["-Wl,--disable-new-dtags,-rpath,/usr/lib/x86_64-linux-gnu"]]
)
def test_run_replaces_libgc_and_passes_on_the_status(flags, tmp_path):
    program = compile_text(tmp_path, "maps.c", PRINTS_ITS_MAPS, flags=flags, libraries=["gc"])
    script = tmp_path / "wrapper"
    script.write_text(f"#!/bin/sh\nexec '{program}'\n")
    script.chmod(0o755)
    for command in [program] if flags else [program, script]:
        done = run([AUTOGC, "run", "--", command])
        assert (done.returncode, done.stderr) == (7, "")
        assert set(re.findall(r"/.*/libgc\.so.*", done.stdout)) == {str(DROP_IN)}


def test_run_names_the_imports_that_the_drop_in_lacks(tmp_path):
    source = """
        #include <gc/gc_disclaim.h>
        int main(void) { GC_init_finalized_malloc(); GC_free(0); }
    """
    answer = autogc("run", "--", compile_text(tmp_path, "disclaim.c", source, libraries=["gc"]))
    assert (answer.status, answer.text) == (2, "")
    assert "program needs GC_init_finalized_malloc." in answer.error


def test_the_dump_counts_blocks(tmp_path):
    source = """
        #include <gc.h>
        int main(void) {
          for (int i = 0; i < 7; ++i) GC_malloc_uncollectable(640);
          GC_dump();
        }
    """
    program = compile_text(tmp_path, "dump.c", source, libraries=["gc"])
    assert "\n7 blocks of 640 bytes\n" in run([AUTOGC, "run", "--", program]).stdout


@pytest.mark.parametrize("option", [{"AUTO_CHECK": "1"}, {"AUTO_QUARANTINE": "64K"}])
@pytest.mark.parametrize(
    "case", ["reuse", "root_callback", "kinds", "mark_procedures", "inline_allocation", "blocking"]
)
def test_the_collectors_own_checks_work_on_it(case, option):
    done = run([AUTOGC, "run", "--", built_program("boehm_contract"), case], env=option)
    assert (done.returncode, done.stdout, done.stderr) == (0, "passed\n", "")


def test_a_freed_block_goes_to_the_quarantine_and_not_straight_back(tmp_path):
    source = """#include <gc.h>
        #include "tests/programs/stop_here.h"
        int main(void) {
          void* block = GC_malloc(40);
          tell("freed", block);
          GC_free(block);
          tell("next", GC_malloc(40));
          stop_here();
        }
    """
    program = compile_text(tmp_path, "freed.c", source, libraries=["gc"])
    env = {"LD_LIBRARY_PATH": DROP_IN_DIR, "AUTO_QUARANTINE": "1M"}
    with launch("shell", program, env=env) as stop:
        assert stop.names["next"] != stop.names["freed"]
        assert re.search(r"freed\.c:4\b.*freed\.c:6\b", stop.gc("block {freed}").text, re.DOTALL)


def test_run_refuses_what_it_cannot_run(tmp_path):
    static = compile_text(tmp_path, "s.c", "int main(void) {}", flags=["-static"], libraries=[])
    for words, cause in [
        ([], "needs a program"),
        (["--fast", "true"], "no option --fast"),
        (["--", "no-such-program"], "not on PATH"),
        (["--", tmp_path], "not an executable file"),
        (["--", static], "statically linked"),
    ]:
        answer = autogc("run", *words)
        assert answer.status == 2
        assert cause in answer.error
    answer = autogc("run", "--", "true")
    assert answer.status == 0
    assert "does not link libgc.so.1" in answer.error


def test_an_out_of_memory_handler_may_throw(tmp_path):
    source = """
        #include <gc.h>
        int main() {
          GC_set_warn_proc(GC_ignore_warn_proc);
          GC_set_oom_fn([](size_t) -> void* { throw 1; });
          volatile size_t huge = size_t{1} << 50;
          try {
            return GC_malloc(huge) ? 1 : 2;
          } catch (int) {
            GC_gcollect();
            return GC_malloc(8) ? 0 : 3;
          }
        }
    """
    program = compile_text(tmp_path, "throws.cpp", source, libraries=["gc"])
    assert autogc("run", "--", program).status == 0


def test_blocks_get_allocation_sites_in_the_program(tmp_path):
    source = """#include <gc.h>
        #include "tests/programs/stop_here.h"
        void* volatile g_kept;
        int main(void) {
          tell("copy", g_kept = GC_strdup("text"));
          stop_here();
          tell("grown", g_kept = GC_realloc(g_kept, 500));
          stop_here();
        }
    """
    program = compile_text(tmp_path, "sites.c", source, libraries=["gc"])
    env = {"LD_LIBRARY_PATH": str(DROP_IN_DIR), "AUTO_ALLOC_LOG": "1"}
    with launch("gdb", program, env=env) as stop:
        assert "sites.c:5" in stop.text("roots {copy}")
        stop.resume()
        assert "sites.c:7" in stop.text("sites")


TURNS_GLOBALS_OFF = """
#include <gc.h>
#include "tests/programs/stop_here.h"
void* volatile g_block;
__attribute__((noinline)) static void fill(void) { tell("block", g_block = GC_malloc(16)); }
int main(void) {
  fill();
  GC_set_no_dls(1);
  scrub_stack();
  stop_here();
}
"""


def test_the_inspector_knows_at_once_that_globals_are_no_roots(tmp_path):
    program = compile_text(tmp_path, "no_dls.c", TURNS_GLOBALS_OFF, libraries=["gc"])
    with launch("gdb", program, env={"LD_LIBRARY_PATH": DROP_IN_DIR}) as stop:
        assert stop.json("roots {block}")["status"] == "unreachable"
