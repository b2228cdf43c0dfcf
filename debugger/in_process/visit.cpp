// auto_zone_visit and auto_zone_dump, whose callbacks run while the other threads are stopped, and
// auto_zone_scan_exact, which those callbacks may call.
#include <algorithm>

#include "debugger/heap/libauto/libauto_heap.h"
#include "debugger/in_process/entry.h"
#include "libauto/api/inspection.h"

namespace inspector {

struct Dump {
  auto_zone_stack_dump stack;
  auto_zone_register_dump registers;
  auto_zone_root_dump root;
  auto_zone_node_dump node;
  auto_zone_weak_dump weak;
  void* context;

  static const Dump& of(void* context) { return *static_cast<const Dump*>(context); }
};

namespace {

// A zone travels from the clone as words: each item is its tag, then its fields.
enum Tag : std::uint64_t {
  kThread,       // pthread, stack begin, stack end, count of register words, those words
  kNode,         // address, size, type, retain count, is local
  kRoot,         // slot
  kWeak,         // value, slot, callback
  kAssociation,  // owner, key, value
};

std::vector<std::byte> describe_zone(Session& session, auto_zone_t* handle, bool with_nodes) {
  const auto_heap::LibautoHeap& heap = libauto_heap_of(session);
  const std::uint32_t index = zone_index(heap, handle);
  const auto_heap::ZoneTables& zone = heap.collector().zones()[index];
  std::vector<std::byte> bytes;
  const auto put = [&](std::initializer_list<std::uint64_t> words) {
    const auto more = std::as_bytes(std::span(words));
    bytes.insert(bytes.end(), more.begin(), more.end());
  };

  for (const auto_heap::KnownThread& known : heap.known_threads()) {
    if (known.entry == nullptr || (known.zones >> index & 1) == 0) continue;
    std::vector<std::uint64_t> saved;
    for (const Register& one : known.registers())
      saved.insert(saved.end(), one.words.begin(), one.words.end());
    // A thread on a signal stack or a fiber has two stacks. The visitor takes one: the thread's
    // own.
    AddressRange stack;
    for (const AddressRange part : known.thread.live_stacks) {
      if (stack.empty() || known.thread.stack.contains(part.end - 1)) stack = part;
    }
    put({kThread, known.entry->record.pthread, stack.begin, stack.end, saved.size()});
    for (const std::uint64_t word : saved) put({word});
  }
  for (BlockId id = 0; with_nodes && id < heap.block_count(); ++id) {
    const Block block = heap.block(id);
    if (block.zone != index) continue;
    const unsigned type =
        (heap.blocks().state(id) & libauto::format::kTypeMask) >> libauto::format::kTypeShift;
    put({kNode, block.address, block.size, type, block.retain_count, block.local_to != 0});
  }
  for (const auto& root : zone.roots) put({kRoot, root.slot});
  for (const auto& weak : zone.weak_slots) put({kWeak, weak.value, weak.slot, weak.callback});
  for (const auto& entry : zone.associations)
    put({kAssociation, entry.owner, entry.key, entry.value});
  return bytes;
}

// Runs with the world stopped: it allocates nothing.
void replay(std::span<const std::byte> bytes, const auto_zone_visitor_t& visitor) {
  const auto* next = reinterpret_cast<const std::uint64_t*>(bytes.data());
  const std::uint64_t* const end = next + bytes.size() / kWordBytes;
  while (next < end) {
    const std::uint64_t* const field = next + 1;
    const auto pointer = [&](int i) { return pointer_to(field[i]); };
    switch (*next) {
      case kThread:
        next = field + 4 + field[3];
        if (visitor.visit_thread == nullptr) break;
        visitor.visit_thread(field[0], {pointer(1), pointer(2)},
                             {pointer_to(address_of(field + 4)), pointer_to(address_of(next))},
                             visitor.context);
        break;
      case kNode:
        next = field + 5;
        visitor.visit_node(pointer(0), field[1], static_cast<auto_memory_type_t>(field[2]),
                           static_cast<std::uint32_t>(field[3]), field[4] != 0, visitor.context);
        break;
      case kRoot:
        next = field + 1;
        if (visitor.visit_root == nullptr) break;
        visitor.visit_root(static_cast<const void**>(pointer(0)), visitor.context);
        break;
      case kWeak:
        next = field + 3;
        if (visitor.visit_weak == nullptr) break;
        visitor.visit_weak(pointer(0), static_cast<void* const*>(pointer(1)),
                           static_cast<auto_weak_callback_block_t*>(pointer(2)), visitor.context);
        break;
      default:
        next = field + 3;
        if (visitor.visit_association == nullptr) break;
        visitor.visit_association(pointer(0), pointer(1), pointer(2), visitor.context);
    }
  }
}

void visit(const char* call, const Caller& caller, auto_zone_t* zone,
           const auto_zone_visitor_t& visitor) {
  if (zone == nullptr) return;
  answer_or_complain(call, [&] {
    describe_while_stopped(
        caller,
        [&](Session& session) {
          return describe_zone(session, zone, visitor.visit_node != nullptr);
        },
        [&](std::span<const std::byte> bytes) { replay(bytes, visitor); });
  });
}

void dump_thread(pthread_t /*thread*/, auto_address_range_t stack, auto_address_range_t registers,
                 void* context) {
  const Dump& dump = Dump::of(context);
  const auto bytes = [](auto_address_range_t range) {
    return address_of(range.end) - address_of(range.begin);
  };
  if (dump.stack != nullptr) dump.stack(stack.begin, bytes(stack), dump.context);
  if (dump.registers != nullptr) dump.registers(registers.begin, bytes(registers), dump.context);
}

void dump_node(const void* block, size_t size, auto_memory_type_t type, uint32_t retain_count,
               boolean_t /*is_local*/, void* context) {
  const Dump& dump = Dump::of(context);
  dump.node(block, size, static_cast<unsigned>(type), retain_count, dump.context);
}

void dump_root(const void** slot, void* context) {
  const Dump& dump = Dump::of(context);
  if (dump.root != nullptr) dump.root(slot, dump.context);
}

void dump_weak(const void* value, void* const* slot, auto_weak_callback_block_t* /*callback*/,
               void* context) {
  const Dump& dump = Dump::of(context);
  if (dump.weak != nullptr) dump.weak(const_cast<const void**>(slot), value, dump.context);
}

}  // namespace

extern "C" void visit_body(const Caller* caller, auto_zone_t* zone, auto_zone_visitor_t* visitor) {
  if (visitor != nullptr) visit("auto_zone_visit", *caller, zone, *visitor);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_zone_visit, visit_body);

// auto_zone_dump has more arguments than an entry point can pass on, so it gathers them first.
extern "C" void dump_gathered(auto_zone_t* zone, Dump* dump);
extern "C" void dump_body(const Caller* caller, auto_zone_t* zone, Dump* dump) {
  visit("auto_zone_dump", *caller, zone,
        {sizeof(auto_zone_visitor_t), dump_thread, dump->node != nullptr ? dump_node : nullptr,
         dump_root, dump_weak, nullptr, dump});
}
LIBAUTO_ENTRY_SAVING_REGISTERS(dump_gathered, dump_body);

}  // namespace inspector

void auto_zone_dump(auto_zone_t* zone, auto_zone_stack_dump stack_dump,
                    auto_zone_register_dump register_dump, auto_zone_node_dump /*unused*/,
                    auto_zone_root_dump root_dump, auto_zone_node_dump node_dump,
                    auto_zone_weak_dump weak_dump, void* context) {
  inspector::Dump dump{stack_dump, register_dump, root_dump, node_dump, weak_dump, context};
  inspector::dump_gathered(zone, &dump);
}

void auto_zone_scan_exact(auto_zone_t* zone, void* block,
                          void (*visit)(void* base, unsigned long offset, void* word,
                                        void* context),
                          void* context) {
  if (zone == nullptr || visit == nullptr) return;
  const auto_memory_type_t type = auto_zone_get_layout_type(zone, block);
  if (type == AUTO_TYPE_UNKNOWN || (type & AUTO_UNSCANNED) != 0) return;
  const std::size_t word_count = auto_zone_size(zone, block) / sizeof(void*);
  std::size_t next = 0;
  const auto scan_up_to = [&](std::size_t end) {
    for (; next < std::min(end, word_count); ++next) {
      visit(block, next * sizeof(void*), static_cast<void**>(block)[next], context);
    }
  };
  for (const unsigned char* code = auto_private_layout_of(zone, block);
       code != nullptr && *code != 0; ++code) {
    next += *code >> 4;
    scan_up_to(next + (*code & 15));
  }
  scan_up_to(word_count);
}
