#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "query/index/reducer.hpp"
#include "query/index/view_row.hpp"
#include "query/reduce/failure.hpp"

namespace sectional {

/// Adding one number costs far less than a unit of budget, so reducers charge for their whole input at once, by size.
template <class Item, class Bytes = std::identity>
void spend_on(std::span<const Item> items, Budget& budget, Bytes bytes_of = {}) {
  constexpr std::size_t kBytesPerUnit = 256;
  std::size_t bytes = 0;
  for (const auto& item : items) bytes += std::invoke(bytes_of, item).size();
  budget.spend(1 + bytes / kBytesPerUnit);
}

/// Thrown by the state of a `FoldingReducer` for values that it cannot reduce. It becomes a failed partial reduction.
struct Irreducible {
  std::string description;
};

/// A reducer that folds the value of each row, or its key, into a `State`. A state starts empty, and has
/// `add(JsonView)`, `merge(ByteReader&)` for a partial reduction, `encode(std::string&)` and `write(JsonWriter&)`.
template <class State, JsonView ViewRow::* kInput = &ViewRow::value>
class FoldingReducer : public Reducer {
 public:
  std::string reduce(std::span<const IndexRow> rows, Budget& budget) const final {
    spend_on(rows, budget, &IndexRow::value);
    return fold(rows);
  }

  std::string rereduce(std::span<const std::string> partials, Budget& budget) const final {
    if (const auto* failed = first_failure(partials)) return *failed;
    spend_on(partials, budget);
    return fold(partials);
  }

  /// A subclass whose state can throw `Irreducible` must deal with failed partial reductions first.
  std::string finish(std::string_view partial) const override { return json_of(partial); }

  /// The JSON of the encoded state at the start of `bytes`.
  static std::string json_of(std::string_view bytes) {
    State state;
    add(state, bytes);
    std::string text;
    JsonWriter json(text);
    state.write(json);
    return text;
  }

 private:
  /// Sees each new partial reduction, and may throw `Irreducible`.
  virtual void check(std::string_view /*partial*/) const {}

  static void add(State& state, const IndexRow& row) { state.add(ViewRow::decode(row.value).*kInput); }
  static void add(State& state, std::string_view partial) {
    ByteReader reader(partial);
    state.merge(reader);
  }

  std::string fold(const auto& items) const {
    try {
      State state;
      for (const auto& item : items) add(state, item);
      std::string partial;
      state.encode(partial);
      check(partial);
      return partial;
    } catch (const Irreducible& failure) {
      return failed_partial(failure.description);
    }
  }
};

}  // namespace sectional
