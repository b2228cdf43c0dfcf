#include "debugger/naming/choices.h"

#include "debugger/naming/closures.h"

namespace inspector {
namespace {

constexpr std::string_view kOutsideVariant = "is left over from another member of its variant";
constexpr std::string_view kOutsideOptional = "is left over in an optional";
constexpr std::string_view kOutsideFunction = "is no part of what its std::function holds";
constexpr std::string_view kOutsideString = "is inside a string";
constexpr std::size_t kMostAlternatives = 4096;

std::optional<Field> own_member(Types& types, const Type& type,
                                std::initializer_list<std::string_view> names) {
  for (Field field : types.fields(type)) {
    for (const std::string_view name : names) {
      if (field.name != name) continue;
      field.type = &types.defined(*field.type);
      return field;
    }
  }
  return std::nullopt;
}

}  // namespace

// Both libraries store the alternatives in a union of the first one and a union of the rest.
Choices::Choice Choices::describe_variant(const Type& type) {
  const auto index = find_member(types_, type, {"_M_index", "__index"});
  std::optional<Field> rest = find_member(types_, type, {"_M_u", "__data"});
  if (!index || !rest || index->type->size == 0 || index->type->size > kWordBytes) return {};
  Choice choice{Kind::kVariant, index->offset, index->type->size};
  const std::uint64_t offset = rest->offset;
  while (rest && choice.parts.size() < kMostAlternatives) {
    const auto first = own_member(types_, *rest->type, {"_M_first", "__head"});
    if (!first) break;
    // The member is a wrapper, whose argument is the alternative.
    const std::vector<const Type*> wrapped = types_.template_arguments(*first->type);
    const bool is_wrapper = first->type->name.starts_with('_') && is_library_type(*first->type);
    choice.parts.push_back(
        {"", offset, is_wrapper && !wrapped.empty() ? &types_.defined(*wrapped[0]) : first->type});
    rest = own_member(types_, *rest->type, {"_M_rest", "__tail"});
  }
  return choice;
}

Choices::Choice Choices::describe_optional(const Type& type) {
  const auto flag = find_member(types_, type, {"_M_engaged", "__engaged_"});
  const std::vector<const Type*> arguments = types_.template_arguments(type);
  if (!flag || arguments.empty()) return {};
  return {Kind::kOptional, flag->offset, 1, {{"", 0, &types_.defined(*arguments.front())}}};
}

Choices::Choice Choices::describe_function(const Type& type) {
  if (const auto manager = find_member(types_, type, {"_M_manager"})) {
    return {Kind::kGnuFunction, manager->offset};
  }
  const auto inner = own_member(types_, type, {"__f_"});
  const auto wrapper = inner ? own_member(types_, *inner->type, {"__f_"}) : std::nullopt;
  if (!wrapper || wrapper->type->kind != TypeKind::kPointer) return {};
  const Link link = Link::to(Link::Kind::kSelfDescribing, &types_.opaque(), Hold::kOwner);
  const Field pointer{"", inner->offset + wrapper->offset,
                      &containers_.pointer_with({link}, "closure*", "closure*")};
  return {Kind::kLlvmFunction, pointer.offset, kWordBytes, {pointer}};
}

Choices::Choice Choices::describe_traced_function(const Type& type) {
  const auto closure = own_member(types_, type, {"closure_"});
  const auto caller = own_member(types_, type, {"call_"});
  if (!closure || !caller) return {};
  return {Kind::kTracedFunction, caller->offset, kWordBytes, {*closure}};
}

// libstdc++ has the pointer, the size and then the capacity or a short text. libc++ has the
// capacity, the size and the pointer, and the lowest bit of the first byte is 0 for a short text.
Choices::Choice Choices::describe_string(const Type& type) {
  const std::vector<const Type*> arguments = types_.template_arguments(type);
  const Type& character =
      !arguments.empty() ? *arguments.front() : types_.add({TypeKind::kScalar, "char", "char", 1});
  Choice choice;
  std::uint64_t pointer = 0;
  if (type.source == nullptr) {
    // The debug info only declared it, and Types::defined() supplied the size.
    choice.kind = type.size == 4 * kWordBytes ? Kind::kGnuString : Kind::kLlvmString;
  } else if (arguments.empty()) {
    return {};
  } else if (const auto length = find_member(types_, type, {"_M_string_length"})) {
    choice = {Kind::kGnuString, pointer = length->offset - kWordBytes};
  } else if (const auto representation = find_member(types_, type, {"__r_", "__rep_"})) {
    choice = {Kind::kLlvmString, representation->offset};
    // libc++ can be configured to put the pointer first. That layout is not read.
    for (const Die& child : children_of(type.die)) {
      if (name_of(child) != "__long") continue;
      const auto data = own_member(types_, types_.of(*type.source, child), {"__data_"});
      if (data && data->offset == 0) return {};
    }
  } else {
    return {};
  }
  const bool is_gnu = choice.kind == Kind::kGnuString;
  if (!is_gnu) pointer = choice.tag_offset + 2 * kWordBytes;
  Link link = Link::to(Link::Kind::kText, &character, Hold::kOwner);
  link.capacity_offset = is_gnu ? 16 : -16;
  const std::string name = is_gnu ? "libstdc++ text" : "libc++ text";
  choice.parts = {{"", pointer, &containers_.pointer_with({link}, name, name)}};
  return choice;
}

const Choices::Choice& Choices::choice_of(const Type& type) {
  if (last_choice_ != nullptr && last_choice_->first == &type) return last_choice_->second;
  if (const auto known = choices_.find(&type); known != choices_.end()) {
    last_choice_ = &*known;
    return known->second;
  }
  const std::string& name = type.qualified_name;
  // A nested class, such as `std::basic_string<char>::_Alloc_hider`, starts the same way.
  const auto is = [&](std::string_view start) {
    return name.starts_with(start) && name.ends_with('>') && !type.name.starts_with('_') &&
           !type.name.ends_with(" node") && type.size != 0;
  };
  return choices_[&type] = is("std::variant<")        ? describe_variant(type)
                           : is("std::optional<")     ? describe_optional(type)
                           : is("std::function<")     ? describe_function(type)
                           : is("autogc::Function<")  ? describe_traced_function(type)
                           : is("std::basic_string<") ? describe_string(type)
                                                      : Choice();
}

std::optional<Choices::Reading> Choices::read_gnu_function(Address manager) {
  const auto [known, is_new] = closures_.try_emplace(manager);
  if (!is_new) return known->second;
  const std::optional<ManagedClosure> closure = closure_of_manager(types_, manager);
  if (!closure) return std::nullopt;
  const Type* part = closure->type;
  if (!closure->is_inside) {
    part = &containers_.pointer_with({Link::to(Link::Kind::kObject, part, Hold::kOwner)},
                                     "closure*", "closure*");
  }
  return known->second = Reading{part, 0, kOutsideFunction};
}

Choices::Reading Choices::read_traced_function(const Choice& choice, Address caller) {
  const Field& untyped = choice.parts[0];
  Reading reading{untyped.type, untyped.offset, kOutsideFunction};
  if (const auto known = closures_.find(caller); known != closures_.end()) {
    return known->second.value_or(reading);
  }
  if (const Type* closure = closure_of_caller(types_, caller)) {
    Link link = Link::to(Link::Kind::kObject, closure, Hold::kPointer);
    link.is_member = true;
    reading.part = &containers_.pointer_with({link}, "closure*", "closure*");
  }
  closures_[caller] = reading;
  return reading;
}

std::optional<Choices::Reading> Choices::read_llvm_function(const Choice& choice, Address object,
                                                            Address wrapper) {
  if (wrapper != object) return Reading{choice.parts[0].type, choice.tag_offset, kOutsideFunction};
  const Address vtable = memory_.word(object).value_or(0);
  const auto [known, is_new] = closures_.try_emplace(vtable);
  if (const auto closure = is_new ? closure_of_vtable(types_, memory_, vtable) : std::nullopt) {
    known->second = Reading{closure->type, closure->offset, kOutsideFunction};
  }
  return known->second;
}

std::optional<Choices::Reading> Choices::read(const Type& type, Address object) {
  const Choice& choice = choice_of(type);
  std::uint64_t tag = 0;
  if (!memory_.read(object + choice.tag_offset,
                    std::as_writable_bytes(std::span(&tag, 1)).first(choice.tag_bytes))) {
    return std::nullopt;
  }
  const auto part = [&](std::uint64_t index, std::string_view doubt) {
    if (index >= choice.parts.size()) return Reading{.doubt = doubt};
    return Reading{choice.parts[index].type, choice.parts[index].offset, doubt};
  };
  switch (choice.kind) {
    case Kind::kVariant: {
      const bool is_valueless = tag == ~std::uint64_t{0} >> (64 - 8 * choice.tag_bytes);
      if (tag >= choice.parts.size() && !is_valueless) return std::nullopt;
      return part(tag, kOutsideVariant);
    }
    case Kind::kOptional:
      if (tag > 1) return std::nullopt;
      return part(1 - tag, kOutsideOptional);
    case Kind::kGnuFunction:
      return tag == 0 ? Reading{.doubt = kOutsideFunction} : read_gnu_function(tag);
    case Kind::kLlvmFunction:
      return tag == 0 ? Reading{.doubt = kOutsideFunction}
                      : read_llvm_function(choice, object, tag);
    case Kind::kTracedFunction:
      return tag == 0 ? Reading{.doubt = kOutsideFunction} : read_traced_function(choice, tag);
    case Kind::kGnuString:
      return part(tag - object < type.size ? 1 : 0, kOutsideString);
    case Kind::kLlvmString:
      return part(1 - tag % 2, kOutsideString);
    default:
      return std::nullopt;
  }
}

std::optional<AddressRange> Choices::text(const Type& type, Address object) {
  const Choice& choice = choice_of(type);
  if (choice.kind != Kind::kGnuString && choice.kind != Kind::kLlvmString) return std::nullopt;
  if (choice.parts[0].type->target->size != 1) return std::nullopt;
  const Address start = object + choice.tag_offset;
  const auto words = memory_.value<std::array<std::uint64_t, 3>>(start);
  if (!words) return std::nullopt;
  const auto [first, size, last] = *words;
  if (choice.kind == Kind::kGnuString) return AddressRange{first, first + size};
  if (first % 2 != 0) return AddressRange{last, last + size};
  return AddressRange{start + 1, start + 1 + first % 256 / 2};
}

}  // namespace inspector
