// The account of the process's memory, as a bar and a list.
#include "debugger/audit/page/sections.h"
#include "debugger/render/memory_account.h"

namespace inspector::audit {

std::string memory_section(const MemoryAccount& account) {
  std::string bar;
  std::string rows;
  for (std::size_t index = 0; index < kMemoryParts; ++index) {
    const auto part = static_cast<MemoryPart>(index);
    bar += fmt::format("<i class={} style=flex-grow:{} title=\"{}\"></i>", memory_part_name(part),
                       account[part], memory_part_title(part));
    rows += fmt::format(
        "<div><dt><span class=\"key {}\"></span>{}</dt><dd>{}</dd><dd>{}</dd><dd>{}</dd></div>",
        memory_part_name(part), memory_part_title(part), format_bytes(account[part]),
        html(format_share(account[part], account.total())), html(describe_part(account, part)));
  }
  const MemoryAdvice advice = advise_on(account);
  std::string notes = fmt::format("<p id=cause>{} <code>gc {}</code> {}.</p>", html(advice.cause),
                                  advice.command, advice.purpose);
  for (const std::string& caveat : memory_caveats(account)) {
    notes += "<p class=aside>" + html(caveat) + "</p>";
  }
  TextWriter details;
  write_memory_details(details, account, /*in_full=*/false);
  return fmt::format(
      "<h2>Memory</h2><p>The whole process: {}.</p>\n<div class=\"card padded\">"
      "<div class=stack>{}</div><dl id=parts>{}</dl>{}{}</div>\n",
      memory_headline(account), bar, rows, notes,
      details.str().empty() ? "" : as_preformatted(details));
}

}  // namespace inspector::audit
