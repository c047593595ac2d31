#include "http/message/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/error.hpp"

namespace sectional {
namespace {

Error not_gzip() {
  return Error::bad_request("The request body is not valid gzip.");
}

}  // namespace

struct Gunzipper::State {
  z_stream stream{};
  bool at_end = false;
  std::array<char, 16 * 1024> piece{};
};

Gunzipper::Gunzipper() : state_(std::make_unique<State>()) {
  if (inflateInit2(&state_->stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
}

Gunzipper::~Gunzipper() {
  inflateEnd(&state_->stream);
}

void Gunzipper::feed(std::string_view compressed) {
  state_->stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  state_->stream.avail_in = static_cast<uInt>(compressed.size());
}

std::string_view Gunzipper::next() {
  auto& [stream, at_end, piece] = *state_;
  while (!at_end || stream.avail_in > 0) {
    // A gzip file may be several members, one after another.
    if (at_end) inflateReset(&stream);
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) throw not_gzip();
    at_end = status == Z_STREAM_END;
    if (stream.avail_out < piece.size()) return {piece.data(), piece.size() - stream.avail_out};
    if (stream.avail_in == 0) break;
  }
  return {};
}

void Gunzipper::finish() const {
  if (!state_->at_end) throw not_gzip();
}

}  // namespace sectional
