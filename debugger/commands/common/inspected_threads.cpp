#include "debugger/commands/common/inspected_threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "debugger/target/x86_64/processor.h"

namespace inspector {

std::string ThreadLabel::title() const {
  if (!number) return fmt::format("the thread with OS id {}", os_id);
  return fmt::format("thread {}{}", *number, name.empty() ? "" : " \"" + name + "\"");
}

void ThreadLabel::write_fields(JsonWriter& json) const {
  json.field("number", number).field("os_id", os_id).name("name", name);
}

ThreadLabel label_thread(const Thread* in_target, std::uint64_t os_id) {
  if (in_target == nullptr) return {.os_id = os_id};
  return {in_target->number, in_target->os_id, in_target->name};
}

ThreadLabel label_thread(const auto_heap::LibautoHeap& heap, std::uint64_t os_id) {
  const auto_heap::KnownThread* known = heap.thread_with_recorded_id(os_id);
  return label_thread(known != nullptr ? known->in_target : nullptr, os_id);
}

std::span<const Register> InspectedThread::registers() const {
  return is_parked() || in_target == nullptr ? in_heap.interrupted_registers : in_target->registers;
}

std::vector<AddressRange> InspectedThread::stack_in_use() const {
  if (!in_heap.live_stacks.empty()) return in_heap.live_stacks;
  // A reader may give no more than the extent of a stack that its collector does not scan.
  const Address top = find_stack_pointer(registers()).value_or(0);
  if (!in_heap.stack.contains(top)) return {};
  return {{std::max(in_heap.stack.begin, top - kRedZoneBytes), in_heap.stack.end}};
}

std::vector<InspectedThread> all_threads(Session& session) {
  std::unordered_map<std::uint64_t, const Thread*> in_target;
  for (const Thread& thread : session.target().threads()) in_target.emplace(thread.os_id, &thread);
  std::vector<InspectedThread> threads;
  for (HeapThread& known : session.heap().threads()) {
    const Thread* thread = in_target[known.os_id];
    threads.push_back({label_thread(thread, known.os_id), thread, std::move(known)});
  }
  std::ranges::stable_sort(threads, {},
                           [](const auto& one) { return one.label.number.value_or(~0U); });
  return threads;
}

InspectedThread find_thread(Session& session, const std::string& word) {
  const std::vector<InspectedThread> threads = all_threads(session);
  using Spelling = std::string (*)(const ThreadLabel&);
  const Spelling spellings[] = {
      [](const ThreadLabel& label) { return label.number ? std::to_string(*label.number) : ""; },
      [](const ThreadLabel& label) { return std::to_string(label.os_id); },
      [](const ThreadLabel& label) { return label.name; }};
  for (const Spelling spelling : spellings) {
    const auto matches = [&](const InspectedThread& one) { return spelling(one.label) == word; };
    const auto count = std::ranges::count_if(threads, matches);
    if (count == 1) return *std::ranges::find_if(threads, matches);
    if (count > 1) {
      throw Error(fmt::format("{} threads are called '{}': give a number instead", count, word));
    }
  }
  throw Error(fmt::format("no thread has the number, OS id or name '{}'", word));
}

std::vector<InspectedThread> chosen_threads(Request& request) {
  if (!request.operands().empty()) return {find_thread(request.session(), request.expression())};
  std::vector<InspectedThread> threads = all_threads(request.session());
  std::unordered_set<std::uint64_t> with_roots;
  for (const Root& root : request.session().heap().roots()) with_roots.insert(root.thread);
  std::erase_if(threads, [&](const InspectedThread& thread) {
    return thread.in_heap.belongs_to_collector && !with_roots.contains(thread.label.os_id);
  });
  return threads;
}

}  // namespace inspector
