#include "debugger/target/compressed_core.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "debugger/target/elf_image.h"

namespace inspector {
namespace {

class SparseTemporaryFile {
 public:
  explicit SparseTemporaryFile(std::string name) : name_(std::move(name)) {
    const char* chosen = std::getenv("TMPDIR");
    folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
    std::string path = folder_ + "/autogc-core-XXXXXX";
    file_ = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
    if (!file_) fail();
    unlink(path.c_str());
  }

  std::uint64_t size() const { return size_; }

  void append(std::span<const std::byte> bytes) {
    const bool all_zero =
        bytes.empty() || (bytes[0] == std::byte{0} &&
                          std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
    for (std::size_t done = 0; !all_zero && done < bytes.size();) {
      const ssize_t count = pwrite(file_.get(), bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(size_ + done));
      if (count <= 0) fail();
      done += static_cast<std::size_t>(count);
    }
    size_ += bytes.size();
  }

  MappedFile map() const {
    if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) fail();
    return {file_, name_};
  }

 private:
  [[noreturn]] void fail() const {
    throw Error(fmt::format("cannot unpack {} into {}: {}; set TMPDIR to another folder", name_,
                            folder_, std::strerror(errno)));
  }

  std::string name_;
  std::string folder_;
  FileDescriptor file_;
  std::uint64_t size_ = 0;
};

void check_size(std::uint64_t bytes, const std::string& name) {
  if (bytes <= kMaxUnpackedCoreBytes) return;
  throw Error(fmt::format("{} unpacks to more than the limit of {} GiB", name,
                          kMaxUnpackedCoreBytes >> 30));
}

}  // namespace

bool is_zstd(std::span<const std::byte> bytes) {
  return value_at<std::uint32_t>(bytes, 0) == ZSTD_MAGICNUMBER;
}

MappedFile unpack_core(std::span<const std::byte> compressed, const std::string& name,
                       Progress* progress) {
  const auto declared = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (declared < ZSTD_CONTENTSIZE_ERROR) check_size(declared, name);
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();

  SparseTemporaryFile file(name);
  std::vector<std::byte> buffer(ZSTD_DStreamOutSize());
  ZSTD_inBuffer input{compressed.data(), compressed.size(), 0};
  while (true) {
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(result) != 0) {
      throw Error(fmt::format("cannot unpack {}: {}", name, ZSTD_getErrorName(result)));
    }
    const std::span<const std::byte> unpacked(buffer.data(), output.pos);
    if (file.size() == 0 && unpacked.size() >= SELFMAG && !starts_with(unpacked, ELFMAG)) {
      throw Error(name + " is not a core file: it is something else, compressed with zstd");
    }
    check_size(file.size() + unpacked.size(), name);
    file.append(unpacked);
    if (input.pos == input.size && output.pos < output.size) break;
    if (progress != nullptr) {
      progress->step("unpacking the core",
                     static_cast<double>(input.pos) / static_cast<double>(input.size));
    }
  }
  if (file.size() == 0) throw Error(name + " is cut off: nothing of it can be unpacked");
  return file.map();
}

}  // namespace inspector
