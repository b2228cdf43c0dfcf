// Packs and unpacks in steps, so that both can be interrupted and a false length costs no memory.
#include "debugger/snapshot/container.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "debugger/snapshot/encoding.h"
#include "debugger/support/parallel.h"

namespace inspector::snapshot {
namespace {

constexpr char kMagic[12] = {'a', 'u', 't', 'o', 'g', 'c', '-', 's', 'n', 'a', 'p', '\n'};
constexpr std::size_t kStepBytes = 1 << 20;
constexpr std::size_t kFewestBytesForThreads = 8 << 20;

struct Header {
  char magic[12];
  std::uint32_t version;
  std::uint64_t payload_bytes;
};
static_assert(sizeof(Header) == 24);

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::size_t read_some(const File& file, void* into, std::size_t bytes) {
  const std::size_t count = std::fread(into, 1, bytes, file.get());
  if (std::ferror(file.get()) != 0) throw Error(std::strerror(errno));
  return count;
}

std::uint64_t read_header(const File& file) {
  Header header = {};
  const std::size_t count = read_some(file, &header, sizeof header);
  if (std::memcmp(header.magic, "\177ELF", 4) == 0) {
    throw Error("it is an ELF file, not a snapshot; a core file takes --core");
  }
  if (std::memcmp(header.magic, kMagic, sizeof kMagic) != 0) {
    throw Error("it is not a snapshot written by `autogc snapshot`");
  }
  if (count < sizeof header) fail_damaged("it is cut off");
  if (header.version < 1 || header.version > kVersion) {
    throw Error(fmt::format("it has snapshot format {}, and this autogc reads formats 1 to {}",
                            header.version, kVersion));
  }
  const std::uint64_t memory_bytes =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const std::uint64_t limit = std::min(kMaxPayloadBytes, memory_bytes / 2);
  if (header.payload_bytes > limit) fail_past_limit("bytes unpacked", header.payload_bytes, limit);
  return header.payload_bytes;
}

// RFC 8878: bit 2 of the byte after a frame's magic number says that a checksum ends it.
bool has_checksum(const ZSTD_inBuffer& frame) {
  const auto* bytes = static_cast<const unsigned char*>(frame.src);
  return frame.size > 4 && (bytes[4] & 4) != 0;
}

// False if zstd cannot start that many threads, as under a limit on processes.
bool begin_frame(ZSTD_CCtx& context, const Header& header, unsigned thread_count) {
  ZSTD_CCtx_reset(&context, ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(&context, ZSTD_c_nbWorkers, static_cast<int>(thread_count));
  ZSTD_CCtx_setPledgedSrcSize(&context, header.payload_bytes);
  const SignalsBlocked blocked;
  ZSTD_inBuffer no_input{};
  ZSTD_outBuffer no_output{};
  return ZSTD_isError(ZSTD_compressStream2(&context, &no_output, &no_input, ZSTD_e_continue)) == 0;
}

}  // namespace

void pack(OutputFile& file, std::span<const std::span<const std::byte>> parts,
          unsigned thread_count, Progress& progress) {
  Header header = {.version = kVersion};
  std::memcpy(header.magic, kMagic, sizeof kMagic);
  for (const auto part : parts) header.payload_bytes += part.size();
  if (header.payload_bytes > kMaxPayloadBytes) {
    fail_past_limit("bytes unpacked", header.payload_bytes, kMaxPayloadBytes);
  }
  file.write({reinterpret_cast<const char*>(&header), sizeof header});

  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  // The default level takes 70% longer, for a file that is 6% smaller.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  const bool is_large = header.payload_bytes >= kFewestBytesForThreads;
  if (thread_count < 2 || !is_large || !begin_frame(*context, header, thread_count)) {
    begin_frame(*context, header, 0);
  }
  std::vector<char> buffer(ZSTD_CStreamOutSize());
  const auto feed = [&](std::span<const std::byte> bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer in = {bytes.data(), bytes.size(), 0};
    std::size_t unflushed = 0;
    do {
      ZSTD_outBuffer out = {buffer.data(), buffer.size(), 0};
      unflushed = ZSTD_compressStream2(context.get(), &out, &in, directive);
      if (ZSTD_isError(unflushed) != 0) {
        throw Error(fmt::format("cannot compress the snapshot: {}", ZSTD_getErrorName(unflushed)));
      }
      file.write({buffer.data(), out.pos});
    } while (directive == ZSTD_e_end ? unflushed != 0 : in.pos < in.size);
  };

  double done = 0;
  for (auto part : parts) {
    while (!part.empty()) {
      progress.step("compressing", done / static_cast<double>(header.payload_bytes));
      const auto piece = part.first(std::min(part.size(), kStepBytes));
      feed(piece, ZSTD_e_continue);
      part = part.subspan(piece.size());
      done += static_cast<double>(piece.size());
    }
  }
  feed({}, ZSTD_e_end);
}

FlatArray<std::byte> unpack(const std::string& path, Progress& progress) {
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw Error(std::strerror(errno));
  const std::uint64_t expected = read_header(file);

  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  std::vector<char> buffer(ZSTD_DStreamInSize());
  ZSTD_inBuffer in = {buffer.data(), read_some(file, buffer.data(), buffer.size()), 0};
  if (in.size > 4 && !has_checksum(in)) fail_damaged("it has no checksum");

  FlatArray<std::byte> payload;
  for (std::size_t wanted = 1; wanted != 0;) {
    progress.step("reading the snapshot",
                  static_cast<double>(payload.size()) / static_cast<double>(expected + 1));
    if (in.pos == in.size) in = {buffer.data(), read_some(file, buffer.data(), buffer.size()), 0};
    const std::size_t room = std::min<std::uint64_t>(kStepBytes, expected + 1 - payload.size());
    payload.reserve(payload.size() + room);
    ZSTD_outBuffer out = {payload.end(), room, 0};
    wanted = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_checksum_wrong) {
      fail_damaged("its checksum is wrong");
    }
    if (ZSTD_isError(wanted) != 0) fail_damaged(ZSTD_getErrorName(wanted));
    if (wanted != 0 && in.size == 0 && out.pos == 0) fail_damaged("it is cut off");
    payload.resize(payload.size() + out.pos);
    if (payload.size() > expected) fail_damaged("it is longer than its header says");
  }
  if (payload.size() < expected) fail_damaged("it is shorter than its header says");
  if (in.pos < in.size || std::fgetc(file.get()) != EOF) fail_damaged("other data follows it");
  return payload;
}

}  // namespace inspector::snapshot
