// `autogc man-page`: prints autogc(1) in roff, made from the commands' own help.
#include <fmt/core.h>

#include <map>
#include <string_view>

#include "debugger/cli/inspect.h"
#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"

namespace inspector {
namespace {

std::string escape(std::string_view text) {
  static const std::map<char, std::string> kEscapes = {
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}};
  std::string escaped;
  bool at_line_start = true;
  for (const char letter : text) {
    if (at_line_start && letter == '.') escaped += "\\&";
    escaped += kEscapes.contains(letter) ? kEscapes.at(letter) : std::string(1, letter);
    at_line_start = letter == '\n';
  }
  return escaped;
}

std::string list_in_roff(std::span<const Option> options) {
  std::string text;
  for (const Option& option : options) {
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", escape(option.name),
                        escape(option.value), escape(option.help));
  }
  return text;
}

std::string man_page() {
  std::string commands;
  for (const CommandSummary& command : describe_commands("autogc")) {
    commands += fmt::format(".SS {}\n.nf\n{}.fi\n", escape(command.name), escape(command.help));
  }
  std::string tools;
  for (const Subcommand* tool : subcommands()) {
    tools += fmt::format(".SS {} {}\n{}\n{}", escape(tool->name), escape(tool->arguments),
                         escape(tool->brief), list_in_roff(tool->options));
  }
  return fmt::format(R"(.TH AUTOGC 1 "" "autogc {}" "User Commands"
.SH NAME
autogc \- answer questions about a garbage-collected heap
.SH SYNOPSIS
.B autogc
\fICOMMAND\fR [\fIARGS\fR...] \fB\-\-core\fR \fIFILE\fR | \fB\-\-pid\fR \fIN\fR | \fB\-\-snapshot\fR \fIFILE\fR
.br
.B autogc
\fITOOL\fR [\fIARGS\fR...]
.SH DESCRIPTION
.B autogc
reads the heap of a program that uses libauto or Boehm GC, and runs no code in it.
In LLDB and GDB the same commands start with \fBgc\fR.
.SH WHAT TO INSPECT
{}.SH COMMANDS
{}.SH TOOLS
{}.SH EXIT STATUS
0 if it answered or passed, 1 if an audit or \fBverify\fR found something, 2 if it could not answer.
.SH ENVIRONMENT
.TP
.BR AUTOGC_LLDB ", " AUTOGC_GDB
The debugger to start.
.TP
.B NO_COLOR
Turns colour off.
.TP
.B TMPDIR
Where a compressed core is unpacked; /var/tmp by default.
.SH SEE ALSO
.BR gcore (1),
.BR gdb (1),
.BR lldb (1),
.BR core (5)
)",
                     AUTOGC_VERSION, list_in_roff(source_options()), commands, tools);
}

int run_man_page(Words words) {
  if (!words.empty()) throw Error("man-page takes no arguments");
  print_output(man_page());
  return 0;
}

}  // namespace

extern const Subcommand kManPageSubcommand{"man-page", "", "print the manual page, for `man -l -`",
                                           run_man_page};

}  // namespace inspector
