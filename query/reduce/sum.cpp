#include <map>
#include <vector>

#include "base/text.hpp"
#include "config/settings.hpp"
#include "query/reduce/builtin.hpp"
#include "query/reduce/failure.hpp"
#include "query/reduce/folding.hpp"
#include "query/reduce/number.hpp"

namespace sectional {
namespace {

/// The largest sum under `reduce_limit`. Unlike a ratio of output to input, it does not depend on how rows are chunked.
constexpr std::size_t kMaxPartialBytes = 64 << 10;
constexpr std::size_t kMaxCauseBytes = 1024;

/// A failure described by a `builtin_reduce_error` object. As in CouchDB, clients get that as the value.
Irreducible sum_failure(std::string_view reason, std::string_view cause = {}) {
  return {json_object([&](JsonWriter& json) {
    json.member("error", "builtin_reduce_error").member("reason", reason);
    if (cause.size() > kMaxCauseBytes) {
      json.member("caused_by", excerpt(cause));
    } else if (!cause.empty()) {
      json.member("caused_by", JsonView(cause));
    }
  })};
}

Irreducible unsummable(std::string_view json) {
  return sum_failure(
      "The _sum function adds numbers, arrays of numbers, and objects whose members are any of these three. "
      "An object can be added only to another object.",
      json);
}

/// A running sum, stored as one of:
///
///     01, `Number`
///     02, varint count, that many `Number`s
///     03, varint count, that many pairs of a name (`put_sized`) and a sum, in the order of the names' bytes
class Sum {
 public:
  void add(JsonView value) {
    const auto shape = value.is_number() ? kNumber : value.is_array() ? kArray : kObject;
    if ((shape == kObject && !value.is_object()) || !widen_to(shape)) throw unsummable(value.text());
    if (shape == kNumber) first_ += Number::of(value);
    std::size_t index = 0;
    for (const auto element : value.elements()) {
      if (!element.is_number()) throw unsummable(value.text());
      at(index++) += Number::of(element);
    }
    std::string scratch;
    for (const auto& member : value.members()) named(member.name.as_string(scratch)).add(member.value);
  }

  void merge(ByteReader& reader) {
    const auto before = reader.rest();
    const auto shape = Shape{reader.byte()};
    if (!widen_to(shape)) throw unsummable(FoldingReducer<Sum>::json_of(before));
    const auto count = shape == kNumber ? 1 : reader.varint();
    for (std::size_t index = 0; index < count; ++index) {
      if (shape == kObject) {
        named(reader.sized()).merge(reader);
      } else {
        at(index) += Number::decode(reader);
      }
    }
  }

  void encode(std::string& out) const {
    out += static_cast<char>(shape_);
    if (shape_ != kNumber) put_varint(out, shape_ == kArray ? 1 + others_.size() : members_.size());
    if (shape_ != kObject) first_.encode(out);
    for (const auto& number : others_) number.encode(out);
    for (const auto& [name, sum] : members_) {
      put_sized(out, name);
      sum.encode(out);
    }
  }

  void write(JsonWriter& json) const {
    if (shape_ == kNumber) {
      first_.write(json);
    } else if (shape_ == kArray) {
      first_.write(json.begin_array());
      for (const auto& number : others_) number.write(json);
      json.end_array();
    } else {
      json.begin_object();
      for (const auto& [name, sum] : members_) sum.write(json.key(name));
      json.end_object();
    }
  }

 private:
  enum Shape : std::uint8_t { kEmpty, kNumber, kArray, kObject };

  /// Widens this sum to take a value of `shape`, or returns false. A number counts as an array of one element, and an
  /// object can be added only to objects.
  bool widen_to(Shape shape) {
    if (shape_ != kEmpty && (shape_ == kObject) != (shape == kObject)) return false;
    shape_ = std::max(shape_, shape);
    return true;
  }

  /// The element at `index`, which is appended if it is one past the last. `index` must not be greater than that.
  Number& at(std::size_t index) {
    if (index == 0) return first_;
    return index > others_.size() ? others_.emplace_back() : others_[index - 1];
  }

  Sum& named(std::string_view name) {
    const auto found = members_.find(name);
    return found != members_.end() ? found->second : members_[std::string(name)];
  }

  Shape shape_ = kEmpty;
  /// The first element. It is kept apart from the others, so that a plain number needs no allocation.
  Number first_;
  std::vector<Number> others_;
  std::map<std::string, Sum, std::less<>> members_;
};

class SumReducer final : public FoldingReducer<Sum> {
 public:
  explicit SumReducer(const Settings& settings) : settings_(settings) {}

  std::string finish(std::string_view partial) const override {
    return is_failure(partial) ? std::string(failure_description(partial)) : json_of(partial);
  }

 private:
  void check(std::string_view partial) const override {
    if (partial.size() > kMaxPartialBytes && settings_.reduce_limit.is("true")) {
      throw sum_failure("The sum has grown past 64 KB (query_server_config/reduce_limit).");
    }
  }

  const Settings& settings_;
};

}  // namespace

std::unique_ptr<const Reducer> make_sum_reducer(const Settings& settings) {
  return std::make_unique<SumReducer>(settings);
}

}  // namespace sectional
