#include "http/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

namespace sectional {

std::string gunzip(std::string_view compressed, std::uint64_t limit, Budget& budget) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.avail_in = static_cast<uInt>(compressed.size());

  std::string out;
  std::array<char, 16 * 1024> piece;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) throw Error::bad_request("The request body is not valid gzip.");
    const auto size = piece.size() - stream.avail_out;
    if (out.size() + size > limit) throw request_too_large();
    out.append(piece.data(), size);
    budget.spend(1 + size / 128);
    if (status != Z_STREAM_END) continue;
    if (stream.avail_in == 0) return out;
    // A gzip file may be several members, one after another.
    inflateReset(&stream);
  }
}

}  // namespace sectional
