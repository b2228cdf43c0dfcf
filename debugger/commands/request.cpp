#include "debugger/commands/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "debugger/analysis/describe_address.h"
#include "debugger/analysis/view.h"
#include "debugger/commands/common/options.h"
#include "debugger/heap/overlay.h"
#include "debugger/support/sizes.h"

namespace inspector {
namespace {

std::optional<std::uint64_t> parse_count(std::string text) {
  if (text == "all") return kNoLimit;
  std::erase(text, ',');
  const bool is_hex = text.starts_with("0x");
  const char* end = text.data() + text.size();
  std::uint64_t count = 0;
  const auto parsed = std::from_chars(text.data() + (is_hex ? 2 : 0), end, count, is_hex ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return count;
}

}  // namespace

Request::Request(const FrontEnd& front_end, std::span<const Option> options, Arguments arguments)
    : front_end_(front_end), options_(options), arguments_(std::move(arguments)) {
  for (const Option& option : options) {
    if (option.value == "N" || option.value == "BYTES") number(option.name, 0);
  }
}

Request::~Request() {
  if (session_) session_->report_progress_to(nullptr);
}

std::optional<std::string> Request::value(std::string_view option) const {
  const std::vector<std::string> all = values(option);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::vector<std::string> Request::values(std::string_view option) const {
  std::vector<std::string> found;
  for (const auto& [name, text] : arguments_.options) {
    if (name == option) found.push_back(text);
  }
  return found;
}

std::uint64_t Request::number(std::string_view option, std::uint64_t otherwise) const {
  const std::optional<std::string> text = value(option);
  if (!text) return otherwise;
  const bool is_size = std::any_of(options_.begin(), options_.end(), [&](const Option& known) {
    return known.name == option && known.value == "BYTES";
  });
  if (const auto count = parse_count(*text)) return *count;
  if (const auto size = parse_size(*text); size && is_size) return *size;
  throw UsageError(fmt::format("{} needs {}, not '{}'", option,
                               is_size ? "a size such as 4096 or 64K" : "a number or 'all'",
                               *text));
}

std::string Request::expression() const {
  std::string joined;
  for (const std::string& word : operands()) joined += joined.empty() ? word : " " + word;
  if (joined.empty()) throw UsageError("an address is needed");
  return joined;
}

Address Request::address() {
  const std::string text = expression();
  return session().evaluate(text);
}

BlockId Request::block_at(Address address) {
  const Heap& heap = session().heap();
  const BlockId block = heap.find(address);
  if (block == kNoBlock) throw Error(why_no_block(session(), address));
  const std::uint32_t home = heap.block(block).zone;
  if (const auto wanted = zone(); wanted && *wanted != home) {
    throw Error(fmt::format("{} is in zone \"{}\", not in \"{}\"", hex(address),
                            heap.zones().at(home).name, heap.zones()[*wanted].name));
  }
  return block;
}

BlockId Request::block_or_chunk_at(Address address) {
  const Heap& heap = session().heap();
  const bool may_be_chunk =
      address != 0 && heap.find(address) == kNoBlock && !heap.describe_non_block(address);
  const Overlay* memory = may_be_chunk ? session().names().overlay() : nullptr;
  const ChunkId chunk = memory != nullptr ? memory->chunks.find(address) : kNoChunk;
  return chunk != kNoChunk ? heap.block_count() + chunk : block_at(address);
}

std::optional<std::uint32_t> Request::zone() {
  const std::optional<std::string> wanted = value("--zone");
  if (!wanted) return std::nullopt;
  const std::vector<Zone>& zones = session().heap().zones();
  std::optional<std::uint32_t> found;
  std::string known;
  for (std::uint32_t index = 0; index < zones.size(); ++index) {
    known += fmt::format("{}{} \"{}\"", index == 0 ? "" : ", ", index, zones[index].name);
    if (zones[index].name != *wanted) continue;
    if (found) {
      throw Error(fmt::format("zones {} and {} are both named \"{}\": give --zone the number",
                              *found, index, *wanted));
    }
    found = index;
  }
  if (found) return found;
  if (const auto index = parse_count(*wanted); index && *index < zones.size()) {
    return static_cast<std::uint32_t>(*index);
  }
  throw Error(fmt::format("there is no zone \"{}\"; the zones are: {}", *wanted,
                          known.empty() ? "none yet" : known));
}

Session& Request::session() {
  if (!session_) {
    if (front_end_.session) session_ = front_end_.session();
    if (!session_) throw Error("there is no program to inspect");
    session_->report_progress_to(front_end_.progress);
    zone();  // A wrong --zone is refused by every command, also one that has no use for it.
  }
  return *session_;
}

Stopper& Request::stopper() const {
  if (front_end_.stopper != nullptr) return *front_end_.stopper;
  throw Error("only a debugger can stop the program: use this command in GDB or LLDB");
}

View& Request::view() {
  if (!has("--ignore")) return session().view();
  if (!filtered_view_) filtered_view_ = std::make_unique<View>(session(), values("--ignore"));
  return *filtered_view_;
}

std::vector<std::string> Request::warnings() const {
  if (!filtered_view_) return {};
  std::vector<std::string> words = filtered_view_->unmatched();
  for (std::string& word : words) word = changes_nothing(word);
  for (std::string& warning : filtered_view_->ambiguities()) words.push_back(std::move(warning));
  return words;
}

}  // namespace inspector
