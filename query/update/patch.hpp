#pragma once

#include <memory>
#include <string>

#include "base/budget.hpp"
#include "base/json/json_view.hpp"

namespace sectional::update {

/// A parsed change to a document's body. It is immutable and owns its data; copies are cheap, and any thread may use
/// one.
class Patch {
 public:
  enum class Format {
    /// An object of operators, such as `{"$inc": {"stock": -1}}`.
    operators,
    /// RFC 7396.
    merge,
  };

  /// Throws a 400 that names the fault. The patch may name no special member, and put nothing deeper than `max_depth`
  /// into a document.
  static Patch parse(JsonView json, Format format, std::size_t max_depth);

  /// The body with the change made. Whatever the patch does not name keeps its order and its spelling. `is_insert` says
  /// that the document is new. Throws `bad_request` if an operator meets a value of the wrong type.
  std::string apply(JsonView body, bool is_insert, Budget& budget) const;

  const std::string& json() const;
  Format format() const;

 private:
  struct State;
  explicit Patch(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace sectional::update
