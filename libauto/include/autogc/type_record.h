// What the collector is told about a C++ type: its name, its destructor, and whether to scan it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "autogc/zone.h"

namespace autogc {

// Blocks of such a type are not scanned. Specialise it for your own types that hold no pointer into
// the heap. Bytes do not count, since they are the language's storage for any object.
template <class T>
struct is_pointer_free : std::bool_constant<(std::is_arithmetic_v<T> || std::is_enum_v<T>)&&  //
                                            !std::is_same_v<T, unsigned char> &&
                                            !std::is_same_v<T, std::byte>> {};

namespace detail {

inline constexpr std::size_t kLargestAlignment = 8192;

// GCC and Clang both end this function's signature with "T = the type]". Unlike typeid, the
// signature is a constant and needs no RTTI. The function has a namespace to itself, because GCC
// leaves a function's own namespace out of the names in its signature.
namespace signatures {
template <class T>
constexpr const char* signature_naming() {
  return __PRETTY_FUNCTION__;
}
}  // namespace signatures

template <class T>
constexpr const char* start_of_name() {
  const char* at = signatures::signature_naming<T>();
  while (*at != '=') ++at;
  return at + 2;
}

template <class T>
constexpr std::size_t length_of_name() {
  const char* end = start_of_name<T>();
  while (*end != '\0') ++end;
  return static_cast<std::size_t>(end - start_of_name<T>()) - 1;
}

template <class T>
struct TypeName {
  constexpr TypeName() {
    const char* name = start_of_name<T>();
    for (std::size_t i = 0; i + 1 < sizeof text; ++i) text[i] = name[i];
  }
  char text[length_of_name<T>() + 1] = {};
};

template <class T>
inline constexpr TypeName<T> type_name;

template <class T>
void destroy(void* block) noexcept {
  static_cast<T*>(block)->~T();
}

// All three are initialised before any code runs, so static constructors may allocate.
template <class T>
inline auto_type_t finalized_type = {type_name<T>.text, destroy<T>, 0, 0};
template <class T>
inline auto_type_t single_type = {type_name<T>.text, nullptr, 0, 0};
template <class T>
inline auto_type_t array_type = {type_name<T>.text, nullptr, AUTO_TYPE_IS_ARRAY, 0};

template <class T>
inline constexpr auto_memory_type_t memory_type =
    is_pointer_free<std::remove_cv_t<T>>::value ? AUTO_MEMORY_UNSCANNED : AUTO_MEMORY_SCANNED;

// Whether pointers are stored into a block through barriers, as a Member's are.
enum class Stores { kBarriered, kUnbarriered };

template <class T, Stores kStores = Stores::kBarriered>
AUTOGC_INLINE void* allocate(auto_zone_t* zone, std::size_t bytes, auto_memory_type_t kind,
                             auto_type_t* type) {
  static_assert(alignof(T) <= kLargestAlignment, "the collector aligns to at most 8192 bytes");
  void* block = kStores == Stores::kBarriered
                    ? auto_zone_allocate_typed(zone, bytes, alignof(T), kind, type)
                    : auto_zone_allocate_unbarriered(zone, bytes, alignof(T), kind, type, false);
  if (__builtin_expect(block == nullptr, 0)) fail_out_of_memory();
  return block;
}

// A pointer just past the last element must still be in the block, or it would hold the next one.
inline constexpr std::size_t kArrayPaddingBytes = 1;

template <class T>
constexpr std::size_t largest_count() {
  return (PTRDIFF_MAX - kArrayPaddingBytes) / sizeof(T);
}

// Zeroed room for `count` elements. Whoever constructs them destroys them.
template <class T>
AUTOGC_INLINE T* allocate_elements(auto_zone_t* zone, std::size_t count, auto_type_t* type) {
  if (count > largest_count<T>()) fail_out_of_memory();
  return static_cast<T*>(
      allocate<T>(zone, count * sizeof(T) + kArrayPaddingBytes, memory_type<T>, type));
}

// Zeroes room that is no longer in use, so that a stale pointer to it keeps nothing else alive.
template <class T>
void wipe(T* first, std::size_t count) noexcept {
  if constexpr (memory_type<T> == AUTO_MEMORY_SCANNED) {
    if (count != 0)
      __builtin_memset(const_cast<void*>(static_cast<const void*>(first)), 0, count * sizeof(T));
  }
}

// Destroys an element whose room stays in use, so that its old pointers keep nothing alive.
template <class T>
void destroy_and_wipe(T* element) noexcept {
  element->~T();
  wipe(element, 1);
}

}  // namespace detail
}  // namespace autogc
