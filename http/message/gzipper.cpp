#include "http/message/gzipper.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <utility>

namespace sectional {
namespace {

using namespace std::string_view_literals;

/// RFC 1952: the magic number, deflate, no flags, no time, and an unknown system.
constexpr auto kGzipHeader = "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv;
/// RFC 1951: a final block that has only its end.
constexpr auto kEmptyLastBlock = "\x03\0"sv;

struct Deflater {
  isal_zstream stream;
  std::array<std::uint8_t, ISAL_DEF_LVL1_DEFAULT> tables;
};

void put_little_endian(std::string& out, std::uint32_t number) {
  for (int shift = 0; shift < 32; shift += 8) out += static_cast<char>(number >> shift);
}

}  // namespace

void Gzipper::add(std::string_view piece, std::string& out) {
  if (!std::exchange(has_begun_, true)) out += kGzipHeader;
  if (piece.empty()) return;
  // ISA-L takes its input through a pointer that is not const, and only reads it.
  auto* bytes = reinterpret_cast<std::uint8_t*>(const_cast<char*>(piece.data()));
  checksum_ = crc32_gzip_refl(checksum_, bytes, piece.size());
  length_ += static_cast<std::uint32_t>(piece.size());

  // What does not shrink is stored as it is, with five bytes for every 64 KiB.
  const auto start = out.size();
  out.resize(start + piece.size() + piece.size() / 1024 + ISAL_DEF_MAX_HDR_SIZE);
  thread_local const auto deflater = std::make_unique<Deflater>();
  auto& stream = deflater->stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 1;
  stream.level_buf = deflater->tables.data();
  stream.level_buf_size = static_cast<std::uint32_t>(deflater->tables.size());
  stream.flush = FULL_FLUSH;
  stream.next_in = bytes;
  stream.avail_in = static_cast<std::uint32_t>(piece.size());
  stream.next_out = reinterpret_cast<std::uint8_t*>(out.data() + start);
  stream.avail_out = static_cast<std::uint32_t>(out.size() - start);
  if (isal_deflate_stateless(&stream) != COMP_OK) throw std::logic_error("An answer could not be compressed.");
  out.resize(start + stream.total_out);
}

void Gzipper::finish(std::string& out) const {
  out += kEmptyLastBlock;
  put_little_endian(out, checksum_);
  put_little_endian(out, length_);
}

}  // namespace sectional
