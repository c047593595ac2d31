#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "query/reduce/builtin.hpp"
#include "query/reduce/failure.hpp"
#include "query/reduce/folding.hpp"
#include "query/reduce/number.hpp"

namespace sectional {
namespace {

struct Aggregates {
  Number sum;
  Number count;
  Number min;
  Number max;
  Number sumsqr;
};

/// The statistics of one emitted value: a number, or an object of precomputed statistics. Throws `Irreducible`
/// otherwise.
Aggregates figures_of(JsonView value) {
  if (value.is_number()) {
    const auto number = Number::of(value);
    return {number, Number(1), number, number, number.squared()};
  }
  const auto figure = [&](std::string_view name) {
    if (const auto member = value[name]; member.is_number()) return Number::of(member);
    throw Irreducible{
        "The _stats function takes numbers, objects with the numbers sum, count, min, max and sumsqr, and arrays of "
        "these, not " +
        excerpt(value.text()) + "."};
  };
  return {figure("sum"), figure("count"), figure("min"), figure("max"), figure("sumsqr")};
}

/// Running statistics of single values, or of each position in arrays. Stored as one of:
///
///     01, and the `Number`s sum, count, min, max and sumsqr
///     02, varint count, that many statistics
class Stats {
 public:
  void add(JsonView value) {
    if (!value.is_array()) return add(figures_of(value));
    require_shape(kArray, value.size());
    auto place = places_.begin();
    for (const auto element : value.elements()) (place++)->add(element);
  }

  void merge(ByteReader& reader) {
    if (reader.byte() == kSingle) {
      const auto next = [&] { return Number::decode(reader); };
      return add(Aggregates{next(), next(), next(), next(), next()});
    }
    const auto count = reader.varint();
    if (count > reader.rest().size()) throw Error::corrupt("A stored reduction is cut short.");
    require_shape(kArray, count);
    for (auto& place : places_) place.merge(reader);
  }

  void encode(std::string& out) const {
    out += static_cast<char>(shape_);
    if (shape_ == kArray) {
      put_varint(out, places_.size());
      for (const auto& place : places_) place.encode(out);
      return;
    }
    for (const auto* number : {&figures_.sum, &figures_.count, &figures_.min, &figures_.max, &figures_.sumsqr}) {
      number->encode(out);
    }
  }

  void write(JsonWriter& json) const {
    if (shape_ == kArray) {
      json.begin_array();
      for (const auto& place : places_) place.write(json);
      json.end_array();
      return;
    }
    json.begin_object();
    figures_.sum.write(json.key("sum"));
    figures_.count.write(json.key("count"));
    figures_.min.write(json.key("min"));
    figures_.max.write(json.key("max"));
    figures_.sumsqr.write(json.key("sumsqr"));
    json.end_object();
  }

 private:
  enum Shape : std::uint8_t { kEmpty, kSingle, kArray };

  void require_shape(Shape shape, std::size_t length) {
    if (shape_ == kEmpty) {
      shape_ = shape;
      places_.resize(length);
    } else if (shape_ != shape || places_.size() != length) {
      throw Irreducible{"If one value of the _stats function is an array, all must be arrays of that length."};
    }
  }

  void add(const Aggregates& more) {
    const bool is_first = shape_ == kEmpty;
    require_shape(kSingle, 0);
    figures_.sum += more.sum;
    figures_.count += more.count;
    if (is_first || more.min < figures_.min) figures_.min = more.min;
    if (is_first || figures_.max < more.max) figures_.max = more.max;
    figures_.sumsqr += more.sumsqr;
  }

  Shape shape_ = kEmpty;
  Aggregates figures_;
  std::vector<Stats> places_;
};

class StatsReducer final : public FoldingReducer<Stats> {
 public:
  std::string finish(std::string_view partial) const override {
    if (is_failure(partial)) throw Error::internal("invalid_value", std::string(failure_description(partial)));
    return json_of(partial);
  }
};

}  // namespace

std::unique_ptr<const Reducer> make_stats_reducer() {
  return std::make_unique<StatsReducer>();
}

}  // namespace sectional
