#include "debugger/render/memory_account.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/support/word_lists.h"

namespace inspector {
namespace {

// Stale words point into free pages in every program. They matter if they leave no room for a large
// block where there would otherwise be plenty.
bool cuts_free_pages(const MemoryAccount& account) {
  const FalsePointers& words = account.false_pointers;
  return words.count != 0 && words.free_bytes >= account.total() / 4 &&
         words.longest_clean_run <= words.longest_run / 8;
}

std::string describe_malloc(const MemoryAccount& account) {
  const std::uint64_t free = account[MemoryPart::kMalloc] - account.malloc_in_use_bytes;
  std::string text = fmt::format("{} in use, {} free", format_bytes(account.malloc_in_use_bytes),
                                 format_bytes(free));
  if (account.malloc_owned_bytes == 0) return text;
  return text + fmt::format("; blocks own {}", format_bytes(account.malloc_owned_bytes));
}

void write_size_classes(TextWriter& text, const MemoryAccount& account, bool in_full) {
  constexpr std::size_t kFewClasses = 5;
  const std::vector<SizeClass>& all = account.size_classes;
  const std::size_t shown = in_full ? all.size() : std::min(all.size(), kFewClasses);
  Table table{{{"cells of", Align::kRight},
               {"pages", Align::kRight},
               {"full", Align::kRight},
               {"free", Align::kRight}}};
  for (const SizeClass& row : std::span(all).first(shown)) {
    table.add({row.cell_bytes == 0 ? "large" : format_bytes(row.cell_bytes),
               format_bytes(row.page_bytes),
               format_share(row.page_bytes - row.free_bytes, row.page_bytes),
               format_bytes(row.free_bytes)});
  }
  text.gap();
  text.line({"Fragmentation by size class", Style::kBold});
  text.table(table, 2);
  text.omitted(all.size() - shown, "size", "--all", 2);
  for (const SizeClass& row : all) {
    if (row.pins.empty()) continue;
    std::vector<std::string> types;
    for (const CensusRow& type : row.pinning_types) {
      types.push_back(format_count(type.amount.count) + " " + type.label);
    }
    text.gap();
    text.line(fmt::format("The emptiest pages of {} cells are pinned by {}, held like this:",
                          format_bytes(row.cell_bytes), list_in_words(types)));
    Table pins{{{"", Align::kRight}, {}, {}}};
    for (const SizeClass::Pin& pin : row.pins) {
      pins.add({format_count(pin.count),
                {pin.path, Style::kType},
                "such as " + address_text(pin.example)});
    }
    text.table(pins, 2);
  }
}

void write_false_pointers(TextWriter& text, const FalsePointers& words) {
  text.gap();
  text.line({fmt::format("{} into free pages, which Boehm GC then avoids",
                         counted(words.count, "word points", "words point")),
             Style::kBold});
  Table table{{{"", Align::kRight}, {}, {}}};
  for (const FalsePointers::Source& source : words.sources) {
    table.add({format_count(source.count),
               {source.name, Style::kName},
               "such as the one at " + address_text(source.slot)});
  }
  text.table(table, 2);
  text.line(fmt::format("Of {} of free pages, the longest run is {}; without those pages it is {}.",
                        format_bytes(words.free_bytes), format_bytes(words.longest_run),
                        format_bytes(words.longest_clean_run)),
            2);
}

MemoryAdvice advise_on_malloc(const MemoryAccount& account) {
  const std::uint64_t half = account[MemoryPart::kMalloc] / 2;
  if (account.malloc_in_use_bytes < half) {
    return {"Most of it is free, and malloc has kept it: malloc_trim(0) gives back whole pages.",
            "memory", "after such a call says what is left"};
  }
  if (account.malloc_owned_bytes >= half) {
    return {"Blocks own most of it.", "top", "says which variables hold those blocks"};
  }
  return {"No live block owns most of it: look for dead owners, or use a malloc profiler.",
          "finalizers", "says whether dead blocks wait to free theirs"};
}

MemoryAdvice advise_on_part(const MemoryAccount& account, MemoryPart part) {
  switch (part) {
    case MemoryPart::kLive:
      return {"", "top", "says which variables hold the blocks"};
    case MemoryPart::kGarbage:
      return {account.is_collection_disabled ? "Collections are disabled."
                                             : "The next full collection frees it.",
              "types", "says what it is made of"};
    case MemoryPart::kFragmentation: {
      const std::vector<SizeClass::Pin>& pins = account.size_classes[0].pins;
      return {"Blocks never move, so a few survivors keep whole pages: allocate those apart.",
              pins.empty() ? "types" : "roots " + hex(pins[0].example),
              pins.empty() ? "lists the survivors" : "says what holds one of the survivors"};
    }
    case MemoryPart::kFreePages:
      return {!account.has_libauto_api
                  ? "The heap was once larger: GC_gcollect_and_unmap() gives such pages back."
                  : "The heap was once larger: later collections give back what is not needed.",
              "stats", "shows the heap's size, and how often it has been collected"};
    case MemoryPart::kMetadata:
      return {"The tables grow with the heap's largest size so far.", "stats",
              "shows the collector's figures"};
    case MemoryPart::kMalloc:
      return advise_on_malloc(account);
    case MemoryPart::kStacks:
      return {"", "threads", "lists the threads and their stacks"};
    case MemoryPart::kOther:
      break;
  }
  return {"It belongs to neither the collector nor malloc.", "top",
          "says what holds the heap, which is the smaller part"};
}

}  // namespace

std::string_view memory_part_name(MemoryPart part) {
  constexpr std::string_view kNames[kMemoryParts] = {
      "live", "garbage", "fragmentation", "free_pages", "metadata", "malloc", "stacks", "other"};
  return kNames[static_cast<std::size_t>(part)];
}

std::string memory_part_title(MemoryPart part) {
  std::string title(memory_part_name(part));
  std::ranges::replace(title, '_', ' ');
  return title;
}

std::string describe_part(const MemoryAccount& account, MemoryPart part) {
  if (part == MemoryPart::kMalloc) return describe_malloc(account);
  if (part == MemoryPart::kStacks) return "of " + counted(account.thread_count, "thread");
  if (part == MemoryPart::kOther) {
    std::string text;
    for (const MemoryAccount::Mapping& mapping : account.other) {
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", mapping.name,
                          format_bytes(mapping.bytes));
    }
    return text;
  }
  constexpr const char* kMeanings[] = {
      "blocks that a root reaches", "blocks that wait for a collection",
      "free cells in pages that have a block", "pages that the collector keeps for new blocks",
      "the collector's tables"};
  return kMeanings[static_cast<std::size_t>(part)];
}

std::string memory_headline(const MemoryAccount& account) {
  return account.resident_bytes ? format_bytes(*account.resident_bytes) + " resident"
                                : fmt::format("about {} in use", format_bytes(account.total()));
}

std::vector<std::string> memory_caveats(const MemoryAccount& account) {
  std::vector<std::string> caveats;
  if (!account.resident_bytes) {
    caveats.emplace_back(
        "Only a live process on this machine tells which pages are resident. Here pages with "
        "blocks count whole, others count unless they are all zeros, and code does not count.");
  }
  if (account.swapped_bytes != 0) {
    caveats.push_back(fmt::format("Another {} is in swap.", format_bytes(account.swapped_bytes)));
  }
  if (!account.malloc_shortfall.empty()) {
    caveats.push_back(
        fmt::format("Some of 'other' may be malloc's, because {}.", account.malloc_shortfall));
  }
  return caveats;
}

void write_memory_details(TextWriter& text, const MemoryAccount& account, bool in_full) {
  const bool is_fragmented = account[MemoryPart::kFragmentation] >= account.total() / 20;
  if (!account.size_classes.empty() && (in_full || is_fragmented)) {
    write_size_classes(text, account, in_full);
  }
  if (account.false_pointers.count != 0 && (in_full || cuts_free_pages(account))) {
    write_false_pointers(text, account.false_pointers);
  }
}

MemoryAdvice advise_on(const MemoryAccount& account) {
  const MemoryPart part = account.largest();
  MemoryAdvice advice = advise_on_part(account, part);
  advice.cause =
      fmt::format("The largest part is {}, {}.{}{}",
                  part == MemoryPart::kLive ? "live blocks" : memory_part_title(part),
                  format_bytes(account[part]), advice.cause.empty() ? "" : " ", advice.cause);
  if (cuts_free_pages(account)) {
    advice.cause += fmt::format(
        " The words in {} make the heap grow for each block over {}: keep numbers in "
        "GC_MALLOC_ATOMIC() memory, or use GC_exclude_static_roots().",
        account.false_pointers.sources[0].name,
        format_bytes(account.false_pointers.longest_clean_run));
  }
  return advice;
}

void write_fields_of(JsonWriter& json, const MemoryAccount& account) {
  json.field("resident_bytes", account.resident_bytes).field("accounted_bytes", account.total());
  json.field("swapped_bytes", account.swapped_bytes).field("caveats", memory_caveats(account));
  json.objects("parts", account.parts, [&](const std::uint64_t& bytes) {
    const auto part = static_cast<MemoryPart>(&bytes - account.parts.data());
    json.field("name", memory_part_name(part)).field("bytes", bytes);
  });
  json.objects("size_classes", account.size_classes, [&](const SizeClass& row) {
    json.field("cell_bytes", unless_zero(row.cell_bytes)).field("page_bytes", row.page_bytes);
    json.field("free_bytes", row.free_bytes);
    json.objects("pinning_types", row.pinning_types, [&](const CensusRow& type) {
      json.field("type", type.label).field("count", type.amount.count);
    });
    json.objects("pinning_paths", row.pins, [&](const SizeClass::Pin& pin) {
      json.field("path", pin.path).field("count", pin.count).address("example", pin.example);
    });
  });
  const FalsePointers& words = account.false_pointers;
  json.object("false_pointers", [&] {
    json.field("count", words.count).field("free_bytes", words.free_bytes);
    json.field("longest_run_bytes", words.longest_run);
    json.field("longest_clean_run_bytes", words.longest_clean_run);
    json.objects("sources", words.sources, [&](const FalsePointers::Source& source) {
      json.field("name", source.name).field("count", source.count).address("slot", source.slot);
    });
  });
  json.field("malloc_in_use_bytes", account.malloc_in_use_bytes);
  json.field("malloc_owned_bytes", account.malloc_owned_bytes);
  json.objects("other_mappings", account.other, [&](const MemoryAccount::Mapping& mapping) {
    json.field("name", mapping.name).field("bytes", mapping.bytes);
  });
  const MemoryAdvice advice = advise_on(account);
  json.field("largest", memory_part_name(account.largest())).field("cause", advice.cause);
  json.field("next_command", advice.command);
}

}  // namespace inspector
