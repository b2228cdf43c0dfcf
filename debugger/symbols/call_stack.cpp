#include "debugger/symbols/call_stack.h"

#include <algorithm>

#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/tail_calls.h"

namespace inspector {
namespace {

constexpr std::size_t kMaxBlocks = 1 << 16;

std::span<const Dwarf_Op> expression_at(Die die, int attribute, Address linked_pc) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation_addr(dwarf_attr_integrate(&die, attribute, &location), linked_pc,
                             &operations, &count, 1) != 1) {
    return {};
  }
  return {operations, count};
}

// Unoptimised code gives a variable its slot for the whole of its block, but until the program
// reaches the declaration, the slot holds whatever an earlier call left there.
// Returns the line of the declaration, or 0 if that is no guide: an optimised variable's location
// already covers only the code where it has a value.
int first_line_set(Die variable, const SourceLocation& now) {
  Dwarf_Attribute location;
  if (tag_of(variable) != DW_TAG_variable || now.line <= 0 ||
      dwarf_attr(&variable, DW_AT_location, &location) == nullptr ||
      dwarf_whatform(&location) != DW_FORM_exprloc ||
      file_of(variable, DW_AT_decl_file) != now.file) {
    return 0;
  }
  return static_cast<int>(number_of(variable, DW_AT_decl_line).value_or(0));
}

bool is_ever_at(Die variable, std::uint64_t offset_from_frame_base) {
  Dwarf_Attribute location;
  if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr) return false;
  auto type = referred_to(variable, DW_AT_type);
  Dwarf_Word size = 0;
  if (!type || dwarf_aggregate_size(&*type, &size) != 0) return false;
  Dwarf_Addr base = 0;
  AddressRange code;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  for (ptrdiff_t at = 0; (at = dwarf_getlocations(&location, at, &base, &code.begin, &code.end,
                                                  &operations, &count)) > 0;) {
    if (count != 1 || operations->atom != DW_OP_fbreg) continue;
    if (offset_from_frame_base - operations->number < size) return true;
  }
  return false;
}

std::vector<Die> variables_of(Die scope) {
  std::vector<Die> variables;
  for (const Die& child : children_of(scope)) {
    const int tag = tag_of(child);
    if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) variables.push_back(child);
    if (tag != DW_TAG_GNU_formal_parameter_pack) continue;
    for (const Die& parameter : children_of(child)) variables.push_back(parameter);
  }
  return variables;
}

}  // namespace

const std::vector<SourceLocation>& CodeScopes::locations(const Frame& frame) {
  const auto known = locations_.find(frame.instruction());
  if (known != locations_.end()) return known->second;
  if (frame.is_signal_frame) return locations_[frame.instruction()] = {{"<signal handler called>"}};
  return locations_[frame.instruction()] =
             modules_.source_locations(frame.pc, frame.pc_is_return_address);
}

std::uint32_t CodeScopes::tail_calls_between(const Frame& callee, const Frame& caller) {
  const auto [entry, is_new] = tail_calls_.try_emplace({callee.pc, caller.pc}, 0);
  if (is_new) entry->second = count_tail_calls(modules_, callee, caller);
  return entry->second;
}

const CodeScopes::Scope& CodeScopes::scope(const Frame& frame) {
  const Address pc = frame.instruction();
  if (const auto known = scopes_.find(pc); known != scopes_.end()) return known->second;
  LoadedModule* module = modules_.with_code_at(pc);
  DebugInfo* source = module != nullptr && !frame.is_signal_frame ? module->debug_info() : nullptr;
  const std::vector<Die> nested = source != nullptr ? source->scopes_at(pc) : std::vector<Die>();
  if (nested.empty() || !source->describes_variables(nested.front())) return scopes_[pc];

  Scope scope{source, nested.front()};
  const std::vector<SourceLocation>& lines = locations(frame);
  std::uint32_t depth = 0;
  for (const Die& block : nested) {
    if (tag_of(block) == DW_TAG_inlined_subroutine) ++depth;
    for (const Die& variable : variables_of(block)) {
      const SourceLocation& now = lines[lines.size() - 1 - depth];
      const int first_line = first_line_set(variable, now);
      if (first_line > now.line) continue;
      scope.variables.push_back({variable, &types_.defined(types_.declared_for(*source, variable)),
                                 depth, first_line != 0 && first_line == now.line});
    }
  }
  return scopes_[pc] = std::move(scope);
}

CallStack::CallStack(CodeScopes& scopes, const std::vector<Register>& registers)
    : scopes_(scopes), frames_(unwind(scopes.modules(), registers)) {
  for (std::size_t frame = 0; frame < frames_.size(); ++frame) {
    if (!frames_[frame].stack.empty()) by_address_.push_back(frame);
  }
  std::ranges::sort(by_address_, {}, [&](std::size_t frame) { return frames_[frame].stack.begin; });
}

ExpressionContext CallStack::context_of(const Frame& frame) {
  const CodeScopes::Scope& scope = scopes_.scope(frame);
  ExpressionContext context{scopes_.modules().target(), &frame.registers};
  if (!frame.stack.empty()) context.frame_address = frame.stack.end;
  const Address pc = frame.instruction() - scope.source->bias();
  context.frame_base =
      evaluate_address(expression_at(scope.function, DW_AT_frame_base, pc), context);
  return context;
}

std::optional<Die> CallStack::other_owner(std::size_t frame, Address slot) {
  const CodeScopes::Scope& scope = scopes_.scope(frames_[frame]);
  if (scope.source == nullptr) return std::nullopt;
  const std::optional<Address> base = context_of(frames_[frame]).frame_base;
  if (!base) return std::nullopt;
  std::vector<Die> owners;
  std::vector<Die> blocks{scope.function};
  for (std::size_t next = 0; next < blocks.size() && next < kMaxBlocks; ++next) {
    for (const Die& variable : variables_of(blocks[next])) {
      if (is_ever_at(variable, slot - *base)) owners.push_back(variable);
    }
    for (const Die& child : children_of(blocks[next])) {
      const int tag = tag_of(child);
      // We name the variable so that the user can clear it, which rules out a library's inlined
      // code.
      const bool is_own =
          tag == DW_TAG_inlined_subroutine &&
          file_of(child, DW_AT_decl_file) == file_of(scope.function, DW_AT_decl_file);
      if (tag == DW_TAG_lexical_block || is_own) blocks.push_back(child);
    }
  }
  return owners.size() == 1 ? std::optional(owners.front()) : std::nullopt;
}

std::vector<LocalPiece> CallStack::variables(std::size_t index) {
  const Frame& frame = frames_[index];
  const CodeScopes::Scope& scope = scopes_.scope(frame);
  std::vector<LocalPiece> found;
  if (scope.source == nullptr) return found;
  const Address pc = frame.instruction() - scope.source->bias();
  const ExpressionContext context = context_of(frame);

  for (const LocalVariable& variable : scope.variables) {
    const auto pieces_at = [&](Address at) {
      return evaluate_location(expression_at(variable.die, DW_AT_location, at), context);
    };
    for (Piece piece : pieces_at(pc)) {
      const Place place = piece.place;
      if (place.kind == Place::Kind::kRegister) {
        // Clang may say that a variable is in a register during a call that overwrites that
        // register. GCC really does keep variables in such registers, when it knows that the callee
        // leaves them alone. So we believe the location only if it still holds after the call.
        if (frame.pc_is_return_address && !is_kept_across_calls(place.where)) {
          const std::vector<Piece> after = pieces_at(pc + 1);
          if (std::ranges::find(after, place, &Piece::place) == after.end()) continue;
        }
        if (place.where < frame.homes.size()) {
          piece.place = frame.homes[place.where];
        } else if (index != 0) {
          continue;
        }
      }
      if (piece.size == 0) piece.size = variable.type->size;
      if (piece.place.kind == Place::Kind::kMemory || piece.place.kind == Place::Kind::kRegister) {
        found.push_back({&variable, piece});
      }
    }
  }
  return found;
}

// Returns whether a variable of this frame is at `wanted`. If a variable of unknown size might
// reach that far, clears `found.is_vacant`.
bool CallStack::search_frame(std::size_t frame, Place wanted, FramePlace& found) {
  for (const auto& [variable, piece] : variables(frame)) {
    if (piece.place.kind != wanted.kind || wanted.where < piece.place.where) continue;
    const std::uint64_t into = wanted.where - piece.place.where;
    const bool is_memory = wanted.kind == Place::Kind::kMemory;
    if (into == 0 || (is_memory && into < piece.size)) {
      found = {frame, variable, piece.offset + into};
      found.is_whole = is_memory && piece.offset == 0 && piece.size >= variable->type->size;
      return true;
    }
    if (is_memory && piece.size == 0 && frame == found.frame) found.is_vacant = false;
  }
  return false;
}

// A function that leaves a register alone passes on its caller's value. So the variable may belong
// to any frame from `frame` outward, up to the first one for which the register was saved
// elsewhere.
bool CallStack::search_register_owners(std::size_t frame, unsigned number, FramePlace& found) {
  const Place home = frames_[frame].homes[number];
  for (std::size_t owner = frame; owner < frames_.size(); ++owner) {
    if (frames_[owner].homes[number] != home) break;
    if (search_frame(owner, home, found)) return true;
    const bool may_use_it = owner == frame || is_kept_across_calls(number);
    if (may_use_it && scopes_.scope(frames_[owner]).source == nullptr) found.is_vacant = false;
    if (!may_use_it && owner > frame + 1) break;
  }
  return false;
}

std::optional<std::size_t> CallStack::frame_holding(Address slot) const {
  if (frames_.empty()) return std::nullopt;
  const Address top = frames_.front().stack.begin;
  if (slot < top && top - slot <= kRedZoneBytes) return 0;
  const auto after = std::ranges::partition_point(
      by_address_, [&](auto frame) { return frames_[frame].stack.begin <= slot; });
  if (after == by_address_.begin() || !frames_[after[-1]].stack.contains(slot)) return std::nullopt;
  // The kernel skips the interrupted frame's red zone when it pushes a signal's frame, so those
  // bytes still belong to the interrupted frame.
  const std::size_t frame = after[-1];
  const bool in_red_zone = frames_[frame].is_signal_frame && frame + 1 < frames_.size() &&
                           frames_[frame + 1].stack.begin - slot <= kRedZoneBytes;
  return in_red_zone ? frame + 1 : frame;
}

std::optional<FramePlace> CallStack::find_slot(Address slot) {
  const auto frame = frame_holding(slot);
  if (!frame) return std::nullopt;
  const Place wanted{Place::Kind::kMemory, slot};
  FramePlace found{.frame = *frame, .is_vacant = true};
  if (*frame + 1 < frames_.size()) {
    const auto& homes = frames_[*frame + 1].homes;
    const auto saved = std::ranges::find(homes, wanted);
    if (saved != homes.end()) {
      search_register_owners(*frame + 1, static_cast<unsigned>(saved - homes.begin()), found);
      return found;
    }
  }
  // Arguments that did not fit in registers lie in the caller's frame.
  if (search_frame(*frame, wanted, found) ||
      (*frame > 0 && search_frame(*frame - 1, wanted, found))) {
    return found;
  }
  if (scopes_.scope(frames_[*frame]).source == nullptr) found.is_vacant = false;
  return found;
}

std::optional<FramePlace> CallStack::find_register(unsigned number) {
  if (frames_.empty()) return std::nullopt;
  FramePlace found{.is_vacant = scopes_.scope(frames_.front()).source != nullptr};
  if (number < dwarf_register::kGeneralCount) {
    search_register_owners(0, number, found);
  } else {
    search_frame(0, {Place::Kind::kRegister, number}, found);
  }
  return found;
}

FrameNumber CallStack::number(std::size_t frame) {
  for (std::size_t next = numbers_.size(); next <= frame; ++next) {
    FrameNumber counted;
    if (next != 0) {
      const std::uint32_t gone = scopes_.tail_calls_between(frames_[next - 1], frames_[next]);
      counted = {numbers_.back().number + 1 + gone, numbers_.back().counts_tail_calls || gone != 0};
    }
    counted.number += static_cast<std::uint32_t>(scopes_.locations(frames_[next]).size() - 1);
    numbers_.push_back(counted);
  }
  return numbers_[frame];
}

const SourceLocation& CallStack::location(const FramePlace& place) {
  const std::vector<SourceLocation>& locations = scopes_.locations(frames_[place.frame]);
  const std::uint32_t depth = place.variable != nullptr ? place.variable->inline_depth : 0;
  return locations[locations.size() - 1 - depth];
}

}  // namespace inspector
