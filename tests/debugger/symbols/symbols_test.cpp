// Spellings of names, DWARF expressions, and symbols and types of this very process.
#include "debugger/symbols/symbols.h"

#include <dwarf.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>

#include "debugger/symbols/expression.h"
#include "debugger/symbols/source_names.h"
#include "debugger/symbols/types.h"
#include "debugger/target/local_process.h"

namespace sample {
struct Base {
  virtual ~Base() = default;
};
template <class T, int kSlots = 4>
struct Pool : Base {
  T* slots[kSlots];
};
using LongPool = Pool<unsigned long>;
LongPool g_pool;
}  // namespace sample

namespace inspector {
namespace {

TEST(SourceNames, LinkerNamesReadAsInSource) {
  EXPECT_EQ(source_name("_ZN6editor4saveEi.cold"), "editor::save");
  EXPECT_EQ(source_name("_ZNK6editor3Doc4sizeEv"), "editor::Doc::size");
  EXPECT_EQ(source_name("_ZN12_GLOBAL__N_15g_allE"), "g_all");
  EXPECT_EQ(source_name("_ZZ4nextvE7counter"), "next()::counter");
  EXPECT_EQ(source_name("counter.12"), "counter");
  EXPECT_EQ(source_name("flush.constprop.0"), "flush");
  EXPECT_EQ(source_name("stdout@GLIBC_2.2.5"), "stdout");
  EXPECT_EQ(source_name("_Znot_mangled"), "_Znot_mangled");
}

TEST(SourceNames, CompilersAgreeOnATypesName) {
  for (const char* spelling : {"(anonymous namespace)::Table<long unsigned int, const char*, 4>",
                               "{anonymous}::Table<long unsigned int, char const*, 4ul>",
                               "Table<unsigned long, const char *, 4UL>"}) {
    EXPECT_EQ(normal_type_name(spelling), "Table<unsigned long, char*, 4>");
  }
}

TEST(SourceNames, CompilersAgreeOnConstants) {
  for (const char* spelling :
       {R"(V<'a', '\012', '\'', '\37777777775', ',', 200, -3, -4, 120, (& g), (E)1>)",
        R"(V<'a', '\n', '\'', '\xfd', ',', (unsigned char)'\xc8', (signed char)'\xfd', )"
        R"((short)-4, L'x', &g, (E)1>)",
        "V<(char)97, (char)10, (char)39, (char)-3, (char)44, (unsigned char)200, (signed char)-3, "
        "(short)-4, (wchar_t)120, &g, (E)1>"}) {
    EXPECT_EQ(normal_type_name(spelling), "V<'a', 10, 39, -3, 44, 200, -3, -4, 120, &g, (E)1>");
  }
  for (const char* other : {"F<void(char)>", "R<'a, 'b>", "V<'", "V<'\\", "V<(char)", "U<L, u>"}) {
    EXPECT_EQ(normal_type_name(other), other);
  }
}

TEST(SourceNames, EnumArgumentsGetTheirEnumerators) {
  const auto find = [](const std::string& enumeration, std::string_view value) {
    return enumeration == "n::E" && value == "-1" ? "n::E::none" : "";
  };
  EXPECT_EQ(with_enumerators("V<(n::E)-1, (n::E)7, void(int), (n::E)-1>", find),
            "V<n::E::none, (n::E)7, void(int), n::E::none>");
}

TEST(SourceNames, OnlyLastArgumentsAndOptionalScopesMayBeLeftOut) {
  const char* full = "a::v1::Box<Pool<a::v1::X, 4>, 98, void(int, int)>";
  for (const char* written : {"a::Box<Pool<a::X>>", "a::v1::Box<Pool<a::X, 4>, 'b'>", "a::Box<>"}) {
    EXPECT_TRUE(abbreviates(written, full, {"v1"})) << written;
  }
  for (const char* written : {"Box<Pool<a::X>>", "a::Box<Pool<X>>", "a::Box<Pool<a::X, 5>>",
                              "a::Box<Pool<a::X>, 9>", "a::Box<Pool<a::X>, 98, void(int>", ""}) {
    EXPECT_FALSE(abbreviates(written, full, {"v1"})) << written;
  }
}

TEST(SourceNames, ShortNamesDropScopesAndDefaultArguments) {
  EXPECT_EQ(short_type_name("std::vector<editor::Edit *, std::allocator<editor::Edit *> >"),
            "vector<Edit*>");
  EXPECT_EQ(short_type_name("std::map<std::__cxx11::basic_string<char, std::char_traits<char>, "
                            "std::allocator<char> >, int, std::less<void>, Mine<int> >"),
            "map<string, int, Mine<int>>");
  EXPECT_EQ(short_type_name("a::Outer<b::C>::Inner"), "Inner");
  for (const char* broken : {"", "::", "<<", ">>,", "a<b>>::c", ")::x", "f<,::>"}) {
    EXPECT_LE(short_type_name(broken).size(), std::string(broken).size() + 1) << broken;
  }
}

// Whoever runs the tests may have DEBUGINFOD_URLS set.
class OfflineProcess : public LocalProcess {
 public:
  OfflineProcess() : LocalProcess(getpid()) {}
  DebugFileHints debug_file_hints() const override { return {.may_download = false}; }
};

class OwnProcess : public testing::Test {
 protected:
  OfflineProcess target_;
  Symbols symbols_{target_};
};

TEST_F(OwnProcess, FindsSymbolsByNameAndAddress) {
  const auto address = reinterpret_cast<Address>(&sample::g_pool);
  EXPECT_EQ(symbols_.find("sample::g_pool").value().address, address);
  EXPECT_EQ(symbols_.describe(address + 8), "sample::g_pool+0x8");
  EXPECT_TRUE(symbols_.module_at(address)->is_program);
  EXPECT_EQ(symbols_.find("getpid").value().module, "libc.so.6");
  EXPECT_FALSE(symbols_.find("g_pool"));
  EXPECT_FALSE(symbols_.find_in_module(address, "getpid"));
  EXPECT_EQ(symbols_.describe(16), "0x10");
}

[[gnu::noinline]] Address return_address() {
  asm volatile("");
  return reinterpret_cast<Address>(__builtin_return_address(0));
}
[[gnu::always_inline]] inline Address inlined_call() { return return_address(); }

TEST_F(OwnProcess, ACallSiteListsTheCallsThatItWasInlinedThrough) {
  const std::vector<SourceLocation> sites = symbols_.inlined_call_sites(inlined_call());
  const int line = __LINE__ - 1;
  ASSERT_EQ(sites.size(), 2U);
  EXPECT_EQ(sites[0].function, "inspector::inlined_call");
  EXPECT_EQ(sites[1].line, line);
  EXPECT_TRUE(sites[1].file.ends_with("symbols_test.cpp"));
}

TEST_F(OwnProcess, FindsATypeByEachOfItsNames) {
  Types types(symbols_.modules());
  for (const char* name : {"sample::Pool<unsigned long, 4>", "sample::Pool<long unsigned int>",
                           "sample::LongPool", "struct sample::Pool<unsigned long,4>"}) {
    const std::vector<const Type*> found = types.named(name);
    ASSERT_EQ(found.size(), 1U) << name;
    EXPECT_EQ(found[0]->size, sizeof(sample::LongPool));
    EXPECT_EQ(types.bases(*found[0]).at(0)->qualified_name, "sample::Base");
    EXPECT_TRUE(types.is_polymorphic(*found[0]));
  }
  EXPECT_TRUE(types.named("other::Pool<unsigned long>").empty());
}

// A target whose files are all gone.
class WithoutFiles : public OfflineProcess {
 public:
  WithoutFiles() : modules_(LocalProcess::modules()) {
    for (Module& module : modules_) module.path += ".gone";
  }
  const std::vector<Module>& modules() const override { return modules_; }

 private:
  std::vector<Module> modules_;
};

TEST(MissingFiles, DynamicSymbolsComeFromMemory) {
  const WithoutFiles target;
  const Symbols symbols(target);
  const Symbol found = symbols.find("_ZSt9terminatev").value();
  EXPECT_EQ(found.name, "std::terminate");
  EXPECT_EQ(found.address, reinterpret_cast<Address>(&std::terminate));
  EXPECT_FALSE(symbols.find("sample::g_pool"));
  ASSERT_EQ(symbols.warnings().size(), 1U);
  EXPECT_NE(symbols.warnings()[0].find("symbols_tests.gone is missing"), std::string::npos);
  EXPECT_TRUE(symbols.warnings()[0].ends_with(" more")) << symbols.warnings()[0];
}

TEST_F(OwnProcess, EvaluatesPiecesAndGivesUpOnWhatItCannotKnow) {
  RegisterValues registers;
  registers[3] = 0x1000;
  const ExpressionContext context{target_, &registers, std::nullopt, 0x2000};
  const Dwarf_Op operations[] = {{DW_OP_reg12},       {DW_OP_piece, 8}, {DW_OP_piece, 8},
                                 {DW_OP_fbreg, ~7UL}, {DW_OP_piece, 8}, {DW_OP_breg3, 4},
                                 {DW_OP_stack_value}, {DW_OP_piece, 4}, {DW_OP_breg5, 0},
                                 {DW_OP_piece, 4},    {DW_OP_plus},     {DW_OP_piece, 8}};
  const std::vector<Piece> pieces = evaluate_location(operations, context);
  ASSERT_EQ(pieces.size(), 6U);
  EXPECT_EQ(pieces[0].place, (Place{Place::Kind::kRegister, 12}));
  EXPECT_EQ(pieces[1].place, Place());
  EXPECT_EQ(pieces[2].place, (Place{Place::Kind::kMemory, 0x1ff8}));
  EXPECT_EQ(pieces[2].offset, 16U);
  EXPECT_EQ(pieces[3].place, (Place{Place::Kind::kValue, 0x1004}));
  EXPECT_EQ(pieces[4].place, Place());
  EXPECT_EQ(pieces[5].place, Place());
}

}  // namespace
}  // namespace inspector
