#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sectional {

/// A parameter of a header's value, quoted or not, as `boundary` in `multipart/related; boundary="abc"`.
std::optional<std::string> header_parameter(std::string_view value, std::string_view lower_case_name);

/// Writes the boundaries of a MIME multipart body, so that the body can go out in pieces.
class MultipartWriter {
 public:
  /// `media_type` is such as `multipart/mixed`. The boundary is random.
  explicit MultipartWriter(std::string_view media_type);

  const std::string& content_type() const { return content_type_; }
  /// Ends the part before, if any, and begins another, whose content the caller then appends. `headers` are whole
  /// lines.
  void begin_part(std::string& out, std::string_view headers);
  void finish(std::string& out);

 private:
  void put_delimiter(std::string& out);

  std::string boundary_;
  std::string content_type_;
  bool has_parts_ = false;
};

/// Splits a MIME multipart body as it arrives, holding no more than what was last fed.
/// Malformed input throws `bad_request`.
class MultipartParser {
 public:
  enum class Event {
    /// Call `feed`. If there is no more input, the body was cut short.
    needs_input,
    /// A part has begun, and `header` returns its headers.
    part_begins,
    /// `data()` is the part's next bytes.
    data,
    part_ends,
    /// The closing boundary has been read.
    done,
  };

  /// Throws if `content_type` names no boundary.
  explicit MultipartParser(std::string_view content_type);

  void feed(std::string_view bytes);
  Event next();

  /// The bytes of the last `data` event. The view is valid until the next call of `feed`.
  std::string_view data() const { return data_; }
  /// A header of the current part, or empty if the part lacks it.
  std::string_view header(const std::string& lower_case_name) const;

 private:
  enum class Place { preamble, after_boundary, content, end };

  std::string_view unread() const { return std::string_view(buffer_).substr(read_); }
  Event read_to_boundary();
  Event read_headers();

  std::string delimiter_;
  /// Starts with a line break, so that the first boundary looks like the others.
  std::string buffer_ = "\r\n";
  std::size_t read_ = 0;
  Place place_ = Place::preamble;
  std::string_view data_;
  std::map<std::string, std::string> headers_;
};

}  // namespace sectional
