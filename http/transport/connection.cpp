#include "http/transport/connection.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <ctime>

#include "base/async/waits.hpp"
#include "http/message/errors.hpp"
#include "server/limits/memory_allowance.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kSmallBuffer = 4 * 1024;
constexpr std::size_t kLargeBuffer = 128 * 1024;
/// A stream's piece may exceed its memory claim by this much, so that a stream of ordinary rows never fails for memory.
constexpr std::size_t kUnclaimedPieceBytes = 512 * 1024;
/// How many pipelined requests a connection serves before it yields to the thread's other connections.
constexpr unsigned kRequestsInTurn = 16;
constexpr std::size_t kCompressedInTurn = 64 * 1024;
constexpr auto kLongestLinger = 5s;

std::string_view date_header() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::array<char, 64> text{};
  thread_local std::size_t size = 0;
  if (const auto now = std::time(nullptr); now != formatted_at) {
    std::tm parts{};
    size = std::strftime(text.data(), text.size(), "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", gmtime_r(&now, &parts));
    formatted_at = now;
  }
  return {text.data(), size};
}

}  // namespace

Task<void> Connection::serve() {
  try {
    for (unsigned served = 1; !closing_; ++served) {
      const bool has_request = co_await read_head();
      if (!has_request) break;
      co_await serve_exchange(node_, *this);
      has_answered_ = true;
      if (begin_ < end_ && served % kRequestsInTurn == 0) co_await yield_to(executor());
    }
    if (busy_ && !parser_.is_done()) co_await linger();
  } catch (...) {  // NOLINT(bugprone-empty-catch): closing the connection is how a broken response shows.
  }
}

Task<bool> Connection::read_head() {
  parser_.reset();
  busy_ = is_read_only_ = false;
  body_bytes_ = 0;
  if (begin_ == end_ && input_.size() != kSmallBuffer) {
    input_ = std::string(kSmallBuffer, '\0');
    begin_ = end_ = 0;
  }
  Response refusal;
  try {
    while (!parser_.has_head()) {
      // Some clients put a line break after a body.
      while (!busy_ && begin_ < end_ && (input_[begin_] == '\r' || input_[begin_] == '\n')) ++begin_;
      if (parse_some()) continue;
      const bool more = co_await read_more();
      if (!more) co_return false;
    }
    if (rejected_)
      throw Error::unavailable("The server has too many connections. Try again shortly.")
          .because(ErrorCause::connection_limit);
    owes_continue_ = !parser_.is_http_1_0() && head().header_has("expect", "100-continue");
    co_return true;
  } catch (const Error& error) {
    refusal = error_response(error);
  }
  busy_ = closing_ = true;
  const auto text = head_of(refusal, false);
  co_await transport_.write(text, refusal.body);
  co_return false;
}

bool Connection::parse_some() {
  malformed_ = true;
  const auto used = parser_.feed(std::string_view(input_).substr(begin_, end_ - begin_));
  malformed_ = false;
  begin_ += used;
  busy_ = busy_ || used > 0;
  return used > 0;
}

Task<bool> Connection::read_more() {
  const bool was_full = end_ == input_.size();
  std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (was_full) input_.resize(kLargeBuffer);
  const auto size = co_await transport_.read(std::span(input_).subspan(end_));
  end_ += size;
  co_return size > 0;
}

Task<std::string_view> Connection::read_body() {
  if (std::exchange(owes_continue_, false) && !parser_.is_done()) {
    co_await transport_.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  while (!parser_.is_done()) {
    if (parse_some()) {
      const auto part = parser_.take_body();
      body_bytes_ += part.size();
      if (!part.empty()) co_return part;
      continue;
    }
    const bool more = co_await read_more();
    if (!more) throw Error::bad_request("The request's body ended early.");
  }
  co_return std::string_view();
}

void Connection::skip_buffered_body() {
  try {
    while (!malformed_ && !parser_.is_done() && parse_some()) parser_.take_body();
  } catch (const Error&) {
    closing_ = true;
  }
}

std::string Connection::head_of(const Response& response, bool chunked) const {
  std::string text;
  text.reserve(256 + response.headers.size());
  text.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ").append(status_text(response.status));
  text.append("\r\nServer: CouchDB/3.3.1 (Sectional/" SECTIONAL_VERSION ")\r\n").append(date_header());
  if (response.headers.find("Cache-Control:") == std::string::npos) text.append("Cache-Control: must-revalidate\r\n");
  put_header(text, "Content-Type", response.content_type);
  if (chunked) text.append("Transfer-Encoding: chunked\r\n");
  if ((!response.rest || response.length) && response.status != 204 && response.status != 304) {
    text.append("Content-Length: ")
        .append(std::to_string(response.length.value_or(response.body.size())))
        .append("\r\n");
  }
  if (closing_) {
    text.append("Connection: close\r\n");
  } else if (parser_.is_http_1_0()) {
    text.append("Connection: keep-alive\r\n");
  }
  return text.append(response.headers).append("\r\n");
}

Task<void> Connection::compress(Gzipper& gzipper, std::string& piece, bool is_last) {
  std::string compressed;
  for (std::size_t done = 0;; done += kCompressedInTurn) {
    gzipper.add(std::string_view(piece).substr(done, kCompressedInTurn), compressed);
    if (done + kCompressedInTurn >= piece.size()) break;
    co_await yield_to(executor());
  }
  if (is_last) gzipper.finish(compressed);
  piece = std::move(compressed);
}

Task<void> Connection::send(Response response, MemoryClaim& memory) {
  skip_buffered_body();
  Gzipper gzipper;
  if (response.is_gzipped) co_await compress(gzipper, response.body, !response.rest);
  const bool unsized = response.rest && !response.length;
  const bool chunked = unsized && !parser_.is_http_1_0();
  closing_ = closing_ || !parser_.is_done() || !parser_.keeps_alive() || (unsized && !chunked);
  const auto text = head_of(response, chunked);
  const bool head_only = head().method == "HEAD";
  // Without a length or chunks, closing the connection ends the body, so a failure must show as a reset instead.
  const bool ends_by_closing = unsized && !chunked && !head_only;
  if (ends_by_closing) transport_.reset_on_close(true);
  const auto whole_body = head_only || response.rest ? std::string_view() : std::string_view(response.body);
  const bool sent = co_await transport_.write(text, whole_body);
  closing_ = closing_ || !sent;
  if (!sent || !response.rest || head_only) co_return;
  const bool is_whole = co_await send_pieces(response, chunked, gzipper, memory);
  if (ends_by_closing && is_whole) transport_.reset_on_close(false);
}

Task<bool> Connection::send_pieces(Response& response, bool chunked, Gzipper& gzipper, MemoryClaim& memory) {
  std::shared_ptr<void> watch;
  if (auto* stream = dynamic_cast<WaitingStream*>(response.rest.get())) {
    watch = transport_.on_hangup([stream] { stream->stop_waiting(); });
  }
  auto& piece = response.body;
  for (bool more = true;;) {
    const bool framed = chunked && !piece.empty();
    const auto before = framed ? fmt::format("{:x}\r\n", piece.size()) : "";
    const auto after = std::string(framed ? "\r\n" : "") + (chunked && !more ? "0\r\n\r\n" : "");
    const bool sent = co_await transport_.write(before, piece, after);
    closing_ = closing_ || !sent;
    if (!sent || !more) co_return sent;
    piece.clear();
    if (watch) memory.resize(0);
    more = co_await response.rest->produce(piece);
    if (piece.size() > memory.size() + kUnclaimedPieceBytes) memory.resize(std::min(piece.size(), memory.most()));
    if (response.on_piece) response.on_piece(piece.size());
    if (response.is_gzipped) co_await compress(gzipper, piece, !more);
  }
}

// Closing a socket that has unread input resets it, and the client would lose the answer that says what was wrong.
Task<void> Connection::linger() {
  transport_.finish_writing();
  busy_ = false;
  input_.resize(kLargeBuffer);
  for (const auto until = Clock::now() + kLongestLinger; Clock::now() < until;) {
    const auto size = co_await transport_.read(input_);
    if (size == 0) break;
  }
}

}  // namespace sectional
