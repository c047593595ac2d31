#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/budget.hpp"
#include "base/error.hpp"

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

/// Calls `before_growth` with each size that the result is about to have, so that it can refuse by throwing.
std::string gunzip(std::string_view compressed, const std::function<void(std::uint64_t)>& before_growth,
                   Budget& budget);

inline Error request_too_large() {
  return {ErrorKind::too_large, "too_large", "the request entity is too large"};
}

}  // namespace sectional
