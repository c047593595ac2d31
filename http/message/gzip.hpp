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

  /// `compressed` must stay valid until `next` returns empty.
  void feed(std::string_view compressed);
  /// The next few kilobytes of output, valid until the next call. Empty if more input is needed.
  std::string_view next();
  /// Throws if the input stopped short.
  void finish() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Unzips a whole buffer. `before_growth` gets each size that the result is about to reach, and may throw to refuse it.
std::string gunzip(std::string_view compressed, const std::function<void(std::uint64_t)>& before_growth,
                   Budget& budget);

inline Error request_too_large() {
  return Error::too_large("the request entity is too large");
}

}  // namespace sectional
