#pragma once

#include <memory>
#include <string_view>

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

}  // namespace sectional
