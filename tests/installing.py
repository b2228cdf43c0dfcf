"""What the tests of installed trees and of packages share."""

import shutil

from end_to_end.harness import SOURCE_DIR, run

# For each debugger: the option before a command, and what a batch run needs beside --batch.
DEBUGGER_OPTIONS = {
    "gdb": ("-ex", ["-iex", "set debuginfod enabled off"]),
    "lldb": ("-o", ["-O", "settings set target.disable-aslr false"]),
}


def output_of(*command, **options):
    done = run(command, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def batch_arguments(debugger, program, stop_at, command):
    """The arguments that make a debugger run to a function, and give one command there."""
    each, options = DEBUGGER_OPTIONS[debugger]
    return [*options, "--batch", each, f"b {stop_at}", each, "run", each, command, program]


def answer_through(autogc, debugger, program, stop_at, command):
    """What `autogc lldb` or `autogc gdb` prints, with no init file to load the commands for it."""
    no_init_file = "-nx" if debugger == "gdb" else "--no-lldbinit"
    arguments = batch_arguments(debugger, program, stop_at, command)
    return output_of(autogc, debugger, no_init_file, *arguments, cwd=program.parent)


def git_url_of_the_sources(folder):
    """Commits the working tree, as it is now, to a new repository."""
    ignored = shutil.ignore_patterns(".*", "build", "build-*", "node_modules", "__pycache__")
    shutil.copytree(SOURCE_DIR, folder, ignore=ignored)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    output_of(*git, "init", "-q", "-b", "main")
    output_of(*git, "add", ".")
    output_of(*git, "commit", "-q", "-m", "Import")
    return folder.as_uri()
