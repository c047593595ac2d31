#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "model/budget.hpp"
#include "model/error.hpp"

namespace sectional {

/// Unzips bytes that come a part at a time. Damaged input throws `bad_request`.
class Gunzipper {
 public:
  Gunzipper();
  ~Gunzipper();

  /// The bytes must live until `next` has come up empty.
  void feed(std::string_view compressed);
  /// The next few kilobytes, which hold until the next call. Empty if it needs more input.
  std::string_view next();
  /// Throws if the input stopped short.
  void finish() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws `request_too_large()` as soon as the result passes `limit`.
std::string gunzip(std::string_view compressed, std::uint64_t limit, Budget& budget);

inline Error request_too_large() {
  return {ErrorKind::too_large, "too_large", "the request entity is too large"};
}

}  // namespace sectional
