#include "debugger/symbols/loaded_module.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "debugger/support/address_ranges.h"
#include "debugger/support/file.h"
#include "debugger/symbols/dwarf_units.h"
#include "debugger/symbols/source_names.h"
#include "debugger/target/elf_image.h"

namespace inspector {
namespace {

constexpr std::size_t kMaxSegments = 256;
constexpr std::uint64_t kMaxNoteBytes = 4096;
constexpr std::uint64_t kMaxVdsoBytes = 64 << 10;
constexpr const char* kVdsoName = "[vdso]";
constexpr const char* kComplaintOfMissingModule =
    "is missing or unreadable, so its names are not known; put the file that was loaded there";
constexpr const char* kComplaintOfRebuiltModule =
    "is not the build that the program loaded, so its names are not used; put that build there";

}  // namespace

LoadedModule::LoadedModule(ModuleContext& context, Module module)
    : context_(context), target_(context.target), module_(std::move(module)) {
  layout_.name = module_.name.empty() ? file_name_of(module_.path) : module_.name;
  layout_.is_program = module_.is_program;
  read_segments_from_memory();
  if (segments_.empty()) {
    open_files();
    if (file_ != nullptr) segments_ = file_->segments();
  }
  lay_out();
}

LoadedModule::~LoadedModule() {
  if (exception_frames_.value_or(nullptr) != nullptr) dwarf_cfi_end(*exception_frames_);
}

void LoadedModule::read_segments_from_memory() {
  const auto header = target_.read_value<Elf64_Ehdr>(module_.base);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return;
  if (header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > kMaxSegments) return;
  // An interpreter's bytecode, such as Guile's .go files, has no symbols that we could use.
  if (header->e_machine == EM_NONE) opened_files_ = true;
  segments_.resize(header->e_phnum);
  const auto bytes = std::as_writable_bytes(std::span(segments_));
  if (target_.read(module_.base + header->e_phoff, bytes) != bytes.size()) segments_.clear();
}

void LoadedModule::lay_out() {
  layout_.range = {module_.base, module_.base};
  const Elf64_Phdr* first = segment(PT_LOAD);
  if (first == nullptr) return;
  bias_ = module_.base - (first->p_vaddr - first->p_offset);
  for (const Elf64_Phdr& header : segments_) {
    if (header.p_type == PT_TLS) layout_.thread_storage_bytes = header.p_memsz;
    if (header.p_type != PT_LOAD) continue;
    const AddressRange range{bias_ + header.p_vaddr, bias_ + header.p_vaddr + header.p_memsz};
    if (range.empty()) continue;
    layout_.range.end = std::max(layout_.range.end, range.end);
    if ((header.p_flags & PF_X) != 0) layout_.code.push_back(range);
    if ((header.p_flags & PF_W) != 0) layout_.writable.push_back(range);
  }
  const Elf64_Phdr* relro = segment(PT_GNU_RELRO);
  const Address fixed = relro != nullptr ? bias_ + relro->p_vaddr : 0;
  const Address fixed_end = relro != nullptr ? fixed + relro->p_memsz : 0;
  layout_.data = subtract_ranges(layout_.writable, {{fixed, fixed_end}});
}

const Elf64_Phdr* LoadedModule::segment(std::uint32_t type) const {
  for (const Elf64_Phdr& header : segments_) {
    if (header.p_type == type) return &header;
  }
  return nullptr;
}

std::string LoadedModule::name_with_offset(Address address) const {
  return fmt::format("{}+{:#x}", name(), address - module_.base);
}

bool LoadedModule::is_runtime() const {
  for (const char* prefix : {"libc.so", "libm.so", "ld-linux", "libpthread.so", "libdl.so",
                             "libgcc_s.so", "libstdc++.so", "libc++.so", "libc++abi.so",
                             "libunwind.so", "libauto.so", "libauto_inspect.so"}) {
    if (name().starts_with(prefix)) return true;
  }
  return false;
}

std::string LoadedModule::build_id_in_memory() const {
  for (const Elf64_Phdr& header : segments_) {
    if (header.p_type != PT_NOTE) continue;
    std::vector<std::byte> notes(std::min(header.p_memsz, kMaxNoteBytes));
    notes.resize(target_.read(bias_ + header.p_vaddr, notes));
    if (std::string id = find_build_id(notes); !id.empty()) return id;
  }
  return {};
}

std::unique_ptr<ElfFile> LoadedModule::read_vdso() const {
  std::vector<char> image(kMaxVdsoBytes);
  image.resize(target_.read(module_.base, std::as_writable_bytes(std::span(image))));
  return ElfFile::from_bytes(std::move(image));
}

// Ctrl-C during a download leaves this undone, and the next query starts it again.
void LoadedModule::open_files() {
  if (opened_files_) return;
  if (name() == kVdsoName || name().starts_with("linux-vdso")) {
    file_ = read_vdso();
    opened_files_ = true;
    return;
  }
  ModuleBuild build{module_.path, build_id_in_memory(), segments_};
  const char* complaint = nullptr;  // If `file_matches` is false, the target has warned already.
  file_ = module_.file_matches ? ElfFile::open(module_.path) : nullptr;
  if (file_ == nullptr) {
    if (module_.file_matches) complaint = kComplaintOfMissingModule;
  } else if (build.build_id.empty()
                 ? !segments_.empty() && !same_layout(segments_, file_->segments())
                 : file_->build_id() != build.build_id) {
    file_ = nullptr;
    complaint = kComplaintOfRebuiltModule;
  }
  if (file_ == nullptr) file_ = context_.finder.executable(build);
  if (file_ != nullptr) build = {module_.path, file_->build_id(), file_->segments(), file_.get()};
  if (file_ == nullptr || !file_->has_dwarf()) debug_file_ = context_.finder.debug_file(build);
  if (complaint != nullptr && file_ == nullptr && debug_file_ == nullptr) {
    context_.warnings.add(module_.path, complaint);
  }
  try {
    if (file_ != nullptr && debug_file_ == nullptr) packed_symbols_ = file_->unpack_symbols();
  } catch (const Error& error) {
    context_.warnings.add(file_->path(), complaint_of_damage(error.what()));
  }
  opened_files_ = true;
}

SymbolTable& LoadedModule::symbols() {
  if (symbols_) return *symbols_;
  open_files();
  SymbolTable& table = symbols_.emplace();
  for (const ElfFile* file : {file_.get(), debug_file_.get(), packed_symbols_.get()}) {
    if (file != nullptr) table.add_from_file(*file);
  }
  const Elf64_Phdr* dynamic = segment(PT_DYNAMIC);
  if (dynamic != nullptr && (file_ == nullptr || !file_->has_section(".dynsym"))) {
    const Address start = bias_ + dynamic->p_vaddr;
    table.add_from_memory(target_, {start, start + dynamic->p_memsz}, layout_.range, bias_);
  }
  return table;
}

DebugInfo* LoadedModule::debug_info() {
  if (debug_info_) return debug_info_->get();
  open_files();
  std::unique_ptr<DwarfUnits> units;
  if (ElfFile* file = debug_file_ != nullptr ? debug_file_.get() : file_.get()) {
    units = DwarfUnits::open(*file, module_.path, context_.finder, context_.warnings);
  }
  debug_info_.emplace();
  if (units != nullptr) {
    const Address start = segment(PT_TLS) != nullptr ? segment(PT_TLS)->p_vaddr : 0;
    const AddressRange thread_segment{start, start + layout_.thread_storage_bytes};
    debug_info_ =
        std::make_unique<DebugInfo>(std::move(units), bias_, thread_segment, context_.progress);
  }
  return debug_info_->get();
}

Dwarf_Frame* LoadedModule::frame_rules(Address pc) {
  if (!exception_frames_) {
    open_files();
    exception_frames_ = file_ != nullptr ? dwarf_getcfi_elf(file_->elf()) : nullptr;
  }
  Dwarf_Frame* rules = nullptr;
  if (dwarf_cfi_addrframe(*exception_frames_, pc - bias_, &rules) == 0) return rules;
  DebugInfo* info = debug_info();
  if (info == nullptr) return nullptr;
  return dwarf_cfi_addrframe(dwarf_getcfi(info->dwarf()), pc - bias_, &rules) == 0 ? rules
                                                                                   : nullptr;
}

const std::vector<std::unique_ptr<LoadedModule>>& ModuleSet::all() {
  if (listed_) return modules_;
  std::vector<std::unique_ptr<LoadedModule>> modules;
  for (const Module& module : target().modules()) {
    modules.insert(module.is_program ? modules.begin() : modules.end(),
                   std::make_unique<LoadedModule>(context_, module));
  }
  modules_ = std::move(modules);
  for (const auto& module : modules_) by_address_.push_back(module.get());
  std::ranges::sort(by_address_, {}, [](LoadedModule* one) { return one->layout().range.begin; });
  listed_ = true;
  return modules_;
}

LoadedModule* ModuleSet::at(Address address) {
  if (last_gap_.contains(address)) return nullptr;
  all();
  const auto after = std::ranges::partition_point(
      by_address_, [&](LoadedModule* module) { return module->layout().range.begin <= address; });
  if (after == by_address_.begin()) return nullptr;
  const AddressRange range = after[-1]->layout().range;
  if (range.contains(address)) return after[-1];
  if (after != by_address_.end()) last_gap_ = {range.end, after[0]->layout().range.begin};
  return nullptr;
}

LoadedModule* ModuleSet::with_code_at(Address pc) {
  if (LoadedModule* module = at(pc)) return module;
  if (vdso_ == nullptr) {
    for (const Region& region : target().regions()) {
      if (!region.range.contains(pc) || region.range.size() > kMaxVdsoBytes) continue;
      auto image = std::make_unique<LoadedModule>(context_, Module{kVdsoName, region.range.begin});
      if (image->layout().range.contains(pc)) vdso_ = std::move(image);
    }
  }
  return vdso_ != nullptr && vdso_->layout().range.contains(pc) ? vdso_.get() : nullptr;
}

std::vector<SourceLocation> ModuleSet::source_locations(Address pc, bool is_return_address) {
  // A return address may already belong to the next line, or the next function.
  const Address inside = is_return_address ? pc - 1 : pc;
  LoadedModule* module = with_code_at(inside);
  if (module == nullptr) return {{hex(pc)}};
  std::vector<SourceLocation> locations;
  if (DebugInfo* info = module->debug_info()) locations = info->source_locations(inside);
  if (locations.empty()) locations.emplace_back();
  if (std::string& function = locations.back().function; function.empty()) {
    const ElfSymbol* symbol = module->symbols().containing(inside - module->bias());
    function = symbol != nullptr ? source_name(symbol->name) : module->name_with_offset(pc);
  }
  return locations;
}

}  // namespace inspector
