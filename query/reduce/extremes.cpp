#include <algorithm>
#include <vector>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "model/collation.hpp"
#include "query/index/view_row.hpp"
#include "query/reduce/builtin.hpp"
#include "query/reduce/folding.hpp"

namespace sectional {
namespace {

/// A partial reduction is the chosen row's index key (`put_sized`) and its value's JSON.
class EdgeReducer final : public Reducer {
 public:
  explicit EdgeReducer(End end) : end_(end) {}

  std::string reduce(std::span<const IndexRow> rows, Budget& /*budget*/) const override {
    const auto& row = end_ == End::low ? rows.front() : rows.back();
    std::string partial;
    put_sized(partial, row.key);
    return partial.append(ViewRow::decode(row.value).value.text());
  }

  std::string rereduce(std::span<const std::string> partials, Budget& budget) const override {
    spend_on(partials, budget);
    const auto key_of = [](const std::string& partial) { return ByteReader(partial).sized(); };
    const auto [low, high] = std::ranges::minmax_element(partials, {}, key_of);
    return end_ == End::low ? *low : *high;
  }

  std::string finish(std::string_view partial) const override {
    ByteReader reader(partial);
    reader.sized();
    return std::string(reader.rest());
  }

 private:
  End end_;
};

/// A partial reduction is the JSON of each kept value (`put_sized`), the most extreme first.
class RankReducer final : public Reducer {
 public:
  RankReducer(End end, std::size_t count) : end_(end), count_(count) {}

  std::string reduce(std::span<const IndexRow> rows, Budget& budget) const override {
    std::vector<JsonView> kept;
    for (const auto& row : rows) offer(kept, ViewRow::decode(row.value).value, budget);
    return encode(kept);
  }

  std::string rereduce(std::span<const std::string> partials, Budget& budget) const override {
    std::vector<JsonView> kept;
    for (const auto& partial : partials) {
      ByteReader reader(partial);
      while (!reader.done() && offer(kept, JsonView(reader.sized()), budget)) {
      }
    }
    return encode(kept);
  }

  std::string finish(std::string_view partial) const override {
    return json_array([&](JsonWriter& json) {
      for (ByteReader reader(partial); !reader.done();) json.raw(reader.sized());
    });
  }

 private:
  /// Values that collate as equal are ordered by their bytes, so that the result does not depend on the input's order.
  bool outranks(JsonView a, JsonView b) const {
    int order = collate(a, b);
    if (order == 0) order = a.text().compare(b.text());
    return end_ == End::low ? order < 0 : order > 0;
  }

  /// Inserts `value` into `kept` if it is among the `count_` most extreme so far, and returns whether it did.
  bool offer(std::vector<JsonView>& kept, JsonView value, Budget& budget) const {
    budget.spend_bytes(value.text().size());
    if (kept.size() == count_) {
      if (!outranks(value, kept.back())) return false;
      kept.pop_back();
    }
    kept.insert(std::ranges::upper_bound(kept, value, [&](JsonView a, JsonView b) { return outranks(a, b); }), value);
    return true;
  }

  static std::string encode(const std::vector<JsonView>& kept) {
    std::string partial;
    for (const auto value : kept) put_sized(partial, value.text());
    return partial;
  }

  End end_;
  std::size_t count_;
};

}  // namespace

std::unique_ptr<const Reducer> make_edge_reducer(End end) {
  return std::make_unique<EdgeReducer>(end);
}

std::unique_ptr<const Reducer> make_rank_reducer(End end, std::size_t count) {
  return std::make_unique<RankReducer>(end, count);
}

}  // namespace sectional
