#pragma once

#include <memory>
#include <string_view>

#include "http/message/message.hpp"

namespace sectional {

/// Parses one HTTP/1 request with Beast, whose headers stay out of the rest of the project.
class RequestParser {
 public:
  static constexpr std::size_t kMostHeadBytes = 64 * 1024;

  RequestParser();
  ~RequestParser();
  RequestParser(const RequestParser&) = delete;
  RequestParser& operator=(const RequestParser&) = delete;

  /// Starts on the next request.
  void reset();
  /// Takes the head, or after it some of the body, from the front of `input`. Returns how many bytes that was:
  /// 0 if it needs more. Throws an `Error` for what is not HTTP.
  std::size_t feed(std::string_view input);

  bool has_head() const;
  bool is_done() const;
  /// `head`, `keeps_alive` and `is_http_1_0` require `has_head()`.
  const RequestHead& head() const;
  bool keeps_alive() const;
  bool is_http_1_0() const;

  /// The body's bytes since the last call. They point into what was fed.
  std::string_view take_body();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The reason phrase of a status code, such as `Not Found` for 404.
std::string_view status_text(int status);

}  // namespace sectional
