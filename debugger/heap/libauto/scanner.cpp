#include "debugger/heap/libauto/scanner.h"

#include <utility>

#include "debugger/target/x86_64/processor.h"

namespace inspector::auto_heap {

std::uint16_t Scanner::type_number_of(const Cell& cell) {
  const Span& span = *cell.span;
  if ((cell.state & format::kAnnotated) == 0) return span.common_type & ~format::kHasSite;
  if (std::exchange(annotated_span_, &span) != &span) {
    annotations_.assign(span.cell_count, 0);
    const Address first = classes_.annotations() + 2 * format::cell_entry(span.first_page, 0);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(annotations_));
    if (target_.read(first, bytes) != bytes.size() && first_gap_ == 0) first_gap_ = first;
  }
  return annotations_[cell.index()] & ~format::kHasSite;
}

void Scanner::move_window(AddressRange wanted) {
  Address ahead = std::min(limit_, wanted.begin + kWindowBytes);
  if (limit_ == kInAnyOrder) {
    wanted.begin &= ~(kTargetPageBytes - 1);
    ahead = wanted.begin + kTargetPageBytes;
  }
  window_ = {wanted.begin, std::max(wanted.end, ahead)};
  const std::byte* in_place = target_.view(window_);
  if (in_place != nullptr && reinterpret_cast<std::uintptr_t>(in_place) % kWordBytes == 0) {
    window_words_ = reinterpret_cast<const std::uint64_t*>(in_place);
    return;
  }
  copy_.resize(window_.size() / kWordBytes);
  window_words_ = copy_.data();
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(copy_));
  std::size_t got = target_.read_optional(window_.begin, bytes);
  // Reading ahead is optional, but the wanted words are not. We read those again with read(), so
  // that a WatchedTarget records the gap.
  if (got < wanted.size()) {
    got += target_.read(window_.begin + got, bytes.subspan(got, wanted.size() - got));
  }
  // What lies past the wanted words may be free pages, which need not be there.
  window_.end = std::max(wanted.end, window_.begin + got / kWordBytes * kWordBytes);
  if (got >= wanted.size()) return;
  std::fill_n(bytes.data() + got, wanted.size() - got, std::byte{0});
  if (first_gap_ == 0) first_gap_ = wanted.begin + got;
}

}  // namespace inspector::auto_heap
