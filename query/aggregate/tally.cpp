#include "query/aggregate/tally.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "model/collation.hpp"
#include "query/reduce/number.hpp"

namespace sectional::aggregate {
namespace {

void put_real(std::string& out, double number) {
  put_fixed64(out, std::bit_cast<std::uint64_t>(number));
}

double take_real(ByteReader& encoded) {
  return std::bit_cast<double>(encoded.fixed64());
}

std::string real_json(double number) {
  if (!std::isfinite(number)) throw Error::invalid("invalid_aggregate", "A result is too large for a number.");
  std::string text;
  JsonWriter(text).value(number);
  return text;
}

class CountTally final : public Tally {
 public:
  std::ptrdiff_t add(JsonView /*value*/) override {
    ++count_;
    return 0;
  }
  std::ptrdiff_t merge(ByteReader& encoded) override {
    count_ += encoded.varint();
    return 0;
  }
  void encode(std::string& out) const override { put_varint(out, count_); }
  std::string finish() override { return std::to_string(count_); }

 private:
  std::uint64_t count_ = 0;
};

/// Integers add up exactly. Other numbers are added with their rounding errors carried along, by Neumaier's method.
class SumTally final : public Tally {
 public:
  explicit SumTally(bool averages) : averages_(averages) {}

  std::ptrdiff_t add(JsonView value) override {
    if (!value.is_number()) return 0;
    ++count_;
    if (const auto number = Number::of(value); number.is_exact()) {
      integers_ += number;
    } else {
      add_real(number.as_double());
    }
    return 0;
  }

  std::ptrdiff_t merge(ByteReader& encoded) override {
    count_ += encoded.varint();
    integers_ += Number::decode(encoded);
    add_real(take_real(encoded));
    error_ += take_real(encoded);
    return 0;
  }

  void encode(std::string& out) const override {
    put_varint(out, count_);
    integers_.encode(out);
    put_real(out, reals_);
    put_real(out, error_);
  }

  std::string finish() override {
    if (!averages_ && reals_ == 0 && error_ == 0) {
      std::string text;
      JsonWriter json(text);
      integers_.write(json);
      return text;
    }
    if (count_ == 0) return "null";
    add_real(integers_.as_double());
    return real_json((reals_ + error_) / (averages_ ? static_cast<double>(count_) : 1));
  }

 private:
  void add_real(double number) {
    const auto sum = reals_ + number;
    error_ += std::abs(reals_) >= std::abs(number) ? (reals_ - sum) + number : (number - sum) + reals_;
    reals_ = sum;
  }

  bool averages_;
  std::uint64_t count_ = 0;
  Number integers_;
  double reals_ = 0;
  double error_ = 0;
};

class ExtremeTally final : public Tally {
 public:
  explicit ExtremeTally(bool wants_greatest) : wants_greatest_(wants_greatest) {}

  std::ptrdiff_t add(JsonView value) override {
    if (!value || value.is_null()) return 0;
    if (!best_.empty()) {
      const auto order = collate(value, JsonView(best_));
      // Of equal values, such as 1 and 1.0, the same spelling always wins.
      if (order == 0 ? value.text() >= best_ : (order > 0) != wants_greatest_) return 0;
    }
    const auto growth = std::ssize(value.text()) - std::ssize(best_);
    best_ = value.text();
    return growth;
  }
  std::ptrdiff_t merge(ByteReader& encoded) override { return add(JsonView(encoded.sized())); }
  void encode(std::string& out) const override { put_sized(out, best_); }
  std::string finish() override { return best_.empty() ? "null" : best_; }

 private:
  bool wants_greatest_;
  std::string best_;
};

class DistinctTally final : public Tally {
 public:
  std::ptrdiff_t add(JsonView value) override {
    constexpr std::ptrdiff_t kBytesOfEntry = 96;
    if (!value || value.is_null()) return 0;
    const auto [entry, is_new] = values_.try_emplace(collation_key(value), value.text());
    return is_new ? kBytesOfEntry + std::ssize(entry->first) + std::ssize(entry->second) : 0;
  }

  std::ptrdiff_t merge(ByteReader& encoded) override {
    std::ptrdiff_t growth = 0;
    for (auto count = encoded.varint(); count > 0; --count) growth += add(JsonView(encoded.sized()));
    return growth;
  }

  // The values go as JSON, since another node may have other collation keys.
  void encode(std::string& out) const override {
    put_varint(out, values_.size());
    for (const auto& [key, text] : values_) put_sized(out, text);
  }
  std::string finish() override { return std::to_string(values_.size()); }

 private:
  /// The JSON of the values, by collation key.
  std::unordered_map<std::string, std::string> values_;
};

/// The least number that the given share of the numbers does not exceed.
class PercentileTally final : public Tally {
 public:
  explicit PercentileTally(double percent) : percent_(percent) {}

  std::ptrdiff_t add(JsonView value) override { return value.is_number() ? keep(value.as_double()) : 0; }

  std::ptrdiff_t merge(ByteReader& encoded) override {
    std::ptrdiff_t growth = 0;
    for (auto count = encoded.varint(); count > 0; --count) growth += keep(take_real(encoded));
    return growth;
  }

  void encode(std::string& out) const override {
    put_varint(out, numbers_.size());
    for (const auto number : numbers_) put_real(out, number);
  }

  std::string finish() override {
    if (numbers_.empty()) return "null";
    const auto rank = static_cast<std::ptrdiff_t>(std::ceil(percent_ * static_cast<double>(numbers_.size()) / 100));
    const auto place = numbers_.begin() + std::clamp<std::ptrdiff_t>(rank - 1, 0, std::ssize(numbers_) - 1);
    std::ranges::nth_element(numbers_, place);
    return real_json(*place);
  }

 private:
  std::ptrdiff_t keep(double number) {
    numbers_.push_back(number);
    return sizeof(double);
  }

  double percent_;
  std::vector<double> numbers_;
};

}  // namespace

std::unique_ptr<Tally> Tally::of(Function function, double percent) {
  switch (function) {
    case Function::count:
      return std::make_unique<CountTally>();
    case Function::sum:
    case Function::average:
      return std::make_unique<SumTally>(function == Function::average);
    case Function::minimum:
    case Function::maximum:
      return std::make_unique<ExtremeTally>(function == Function::maximum);
    case Function::count_distinct:
      return std::make_unique<DistinctTally>();
    case Function::percentile:
      break;
  }
  return std::make_unique<PercentileTally>(percent);
}

}  // namespace sectional::aggregate
