#include "debugger/naming/deques.h"

#include <algorithm>
#include <array>

namespace inspector {
namespace {

constexpr std::uint64_t kMostMapBytes = std::uint64_t{1} << 30;

}  // namespace

bool Deques::read_libstdcxx(Address map_slot, State& state) {
  struct Iterator {
    Address current, first, last, entry;
  };
  struct Members {
    Address map;
    std::uint64_t map_size;
    Iterator front, back;
  };
  const auto members = memory_.value<Members>(map_slot);
  if (!members || members->map_size > kMostMapBytes) return false;
  const auto& [map, map_size, front, back] = *members;
  const std::uint64_t chunk_bytes = front.last - front.first;
  if (chunk_bytes == 0 || chunk_bytes % state.element_bytes != 0 ||
      back.last - back.first != chunk_bytes || front.current - front.first >= chunk_bytes ||
      back.current - back.first >= chunk_bytes || back.entry < front.entry) {
    return false;
  }
  state.map = {map, map + map_size * kWordBytes};
  state.entries = {front.entry, back.entry + kWordBytes};
  state.per_chunk = chunk_bytes / state.element_bytes;
  state.skipped = (front.current - front.first) / state.element_bytes;
  state.size = (back.entry - front.entry) / kWordBytes * state.per_chunk +
               (back.current - back.first) / state.element_bytes - state.skipped;
  return true;
}

bool Deques::read_libcxx(const Offsets& offsets, Address address, State& state) {
  const auto map = memory_.value<std::array<Address, 4>>(address + offsets.llvm_map->offset);
  const auto skipped = memory_.word(address + offsets.start->offset);
  const auto size = memory_.word(address + offsets.size->offset);
  if (!map || !skipped || !size) return false;
  state.map = {(*map)[0], (*map)[3]};
  state.entries = {(*map)[1], (*map)[2]};
  state.per_chunk = state.element_bytes < 256 ? 4096 / state.element_bytes : 16;
  state.skipped = *skipped;
  state.size = *size;
  return true;
}

std::uint32_t Deques::at(const Type& core, Link link, Address address) {
  const Type& element = link.kind == Link::Kind::kDequeMap ? *link.target->target : *link.target;
  if (const auto known = by_address_.find(address);
      known != by_address_.end() && states_[known->second].element_bytes == element.size) {
    return known->second;
  }
  const auto [entry, is_new] = offsets_.try_emplace(&core);
  Offsets& offsets = entry->second;
  if (is_new) {
    offsets = {find_member(types_, core, {"_M_map"}),
               find_member(types_, core, {"__first_", "__front_cap_"}),
               find_member(types_, core, {"__start_"}), find_member(types_, core, {"__size_"})};
  }
  State state{.element_bytes = element.size};
  const bool is_read = offsets.gnu_map ? read_libstdcxx(address + offsets.gnu_map->offset, state)
                                       : offsets.llvm_map && offsets.start && offsets.size &&
                                             read_libcxx(offsets, address, state);
  if (!is_read || state.map.empty() || state.map.size() > kMostMapBytes ||
      state.entries.begin < state.map.begin || state.entries.end < state.entries.begin ||
      state.map.end < state.entries.end) {
    return 0;
  }
  const std::uint64_t room = state.entries.size() / kWordBytes * state.per_chunk;
  if (state.skipped > room || state.size > room - state.skipped) return 0;
  states_.push_back(std::move(state));
  return by_address_[address] = static_cast<std::uint32_t>(states_.size() - 1);
}

std::optional<std::uint64_t> Deques::position(State& state, Address chunk) {
  if (state.positions.empty()) {
    memory_.for_each_word(state.entries, [&](Address entry, Address start) {
      state.positions.emplace_back(start, (entry - state.entries.begin) / kWordBytes);
    });
    std::ranges::sort(state.positions);
  }
  const auto found = std::ranges::lower_bound(state.positions, std::pair(chunk, std::uint64_t{0}));
  if (found == state.positions.end() || found->first != chunk) return std::nullopt;
  return found->second;
}

AddressRange Deques::chunk(std::uint32_t deque, Address start) {
  State& state = states_[deque];
  if (!position(state, start)) return {};
  return {start, start + state.per_chunk * state.element_bytes};
}

std::optional<std::uint64_t> Deques::index(std::uint32_t deque, Address start,
                                           std::uint64_t place) {
  State& state = states_[deque];
  if (start == state.map.begin) {
    return state.entries.contains(start + place * kWordBytes) ? std::optional(place) : std::nullopt;
  }
  const std::optional<std::uint64_t> chunk = position(state, start);
  if (!chunk) return std::nullopt;
  // A place before the front wraps around to a huge index.
  const std::uint64_t index = *chunk * state.per_chunk + place - state.skipped;
  return index < state.size ? std::optional(index) : std::nullopt;
}

}  // namespace inspector
