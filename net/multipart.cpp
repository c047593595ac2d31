#include "net/multipart.hpp"

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostHeaderBytes = 64 * 1024;
constexpr std::size_t kMostBoundaryBytes = 200;

}  // namespace

std::optional<std::string> header_parameter(std::string_view value, std::string_view lower_case_name) {
  for (auto at = value.find(';'); at != std::string_view::npos; at = value.find(';')) {
    const auto equals = value.find('=', at);
    if (equals == std::string_view::npos) break;
    const bool wanted = lower_case(trim(value.substr(at + 1, equals - at - 1))) == lower_case_name;
    value = trim(value.substr(equals + 1));
    const bool quoted = value.starts_with('"');
    const auto end = std::min(quoted ? value.find('"', 1) : value.find(';'), value.size());
    if (wanted) return std::string(quoted ? value.substr(1, end - 1) : trim(value.substr(0, end)));
    value.remove_prefix(end);
  }
  return std::nullopt;
}

MultipartParser::MultipartParser(std::string_view content_type) {
  const auto boundary = header_parameter(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > kMostBoundaryBytes) {
    throw Error::bad_request("A multipart Content-Type needs a boundary of at most 200 characters.");
  }
  delimiter_ = "\r\n--" + boundary;
}

void MultipartParser::feed(std::string_view bytes) {
  if (place_ == Place::end) return;
  buffer_.erase(0, read_).append(bytes);
  read_ = 0;
}

MultipartParser::Event MultipartParser::next() {
  while (place_ == Place::preamble) {
    if (read_to_boundary() == Event::needs_input) return Event::needs_input;
  }
  if (place_ == Place::after_boundary) return read_headers();
  return place_ == Place::content ? read_to_boundary() : Event::done;
}

MultipartParser::Event MultipartParser::read_to_boundary() {
  const auto text = unread();
  const auto found = text.find(delimiter_);
  if (found == 0) {
    read_ += delimiter_.size();
    place_ = Place::after_boundary;
    return Event::part_ends;
  }
  // The last bytes may be the start of a boundary.
  const auto safe = text.size() - std::min(text.size(), delimiter_.size() - 1);
  data_ = text.substr(0, found != std::string_view::npos ? found : safe);
  read_ += data_.size();
  return data_.empty() ? Event::needs_input : Event::data;
}

MultipartParser::Event MultipartParser::read_headers() {
  const auto text = unread();
  if (text.starts_with("--")) {
    place_ = Place::end;
    return Event::done;
  }
  const auto end = text.find("\r\n\r\n");
  if (std::min(end, text.size()) > kMostHeaderBytes) throw Error::bad_request("A part's headers are too large.");
  if (end == std::string_view::npos) return Event::needs_input;
  headers_.clear();
  for_each_piece(text.substr(0, end), '\n', [&](std::string_view line) {
    const auto colon = line.find(':');
    if (colon != std::string_view::npos)
      headers_[lower_case(trim(line.substr(0, colon)))] = trim(line.substr(colon + 1));
  });
  read_ += end + 4;
  place_ = Place::content;
  return Event::part_begins;
}

std::string_view MultipartParser::header(const std::string& lower_case_name) const {
  const auto found = headers_.find(lower_case_name);
  return found == headers_.end() ? std::string_view() : found->second;
}

MultipartWriter::MultipartWriter(std::string_view media_type)
    : boundary_(random_uuid()), content_type_(std::string(media_type) + "; boundary=\"" + boundary_ + '"') {}

void MultipartWriter::put_delimiter(std::string& out) {
  out.append(std::exchange(has_parts_, true) ? "\r\n--" : "--").append(boundary_);
}

void MultipartWriter::begin_part(std::string& out, std::string_view headers) {
  put_delimiter(out);
  out.append("\r\n").append(headers).append("\r\n");
}

void MultipartWriter::finish(std::string& out) {
  put_delimiter(out);
  out += "--";
}

}  // namespace sectional
