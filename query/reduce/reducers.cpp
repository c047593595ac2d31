#include "query/reduce/reducers.hpp"

#include <charconv>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/settings.hpp"
#include "query/index/view_row.hpp"
#include "query/reduce/builtin.hpp"
#include "query/reduce/failure.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMaxRankCount = 100;
/// Under `reduce_limit`, a JavaScript result larger than this must be at most half of its input.
constexpr std::size_t kFreeResultBytes = 4096;
constexpr std::string_view kOverflowPrefix = R"({"error":"reduce_overflow_error",)";

/// A partial reduction is a varint.
class CountReducer final : public Reducer {
 public:
  std::string reduce(std::span<const IndexRow> rows, Budget& /*budget*/) const override { return encode(rows.size()); }

  std::string rereduce(std::span<const std::string> partials, Budget& budget) const override {
    budget.spend(1 + partials.size() / 64);
    std::uint64_t count = 0;
    for (const auto& partial : partials) count += ByteReader(partial).varint();
    return encode(count);
  }

  std::string finish(std::string_view partial) const override { return std::to_string(ByteReader(partial).varint()); }

 private:
  static std::string encode(std::uint64_t count) {
    std::string partial;
    put_varint(partial, count);
    return partial;
  }
};

/// A partial reduction is the JSON that the script returned.
class ScriptReducer final : public Reducer {
 public:
  ScriptReducer(Script script, Sandbox& sandbox, const Settings& settings)
      : script_(std::move(script)), sandbox_(sandbox), settings_(settings) {}

  std::string reduce(std::span<const IndexRow> rows, Budget& budget) const override {
    budget.require_blocking();
    std::string keys;
    std::string values;
    JsonWriter key_list(keys);
    JsonWriter value_list(values);
    key_list.begin_array();
    value_list.begin_array();
    for (const auto& stored : rows) {
      const auto row = ViewRow::decode(stored.value);
      key_list.begin_array().value(row.key).value(row.id).end_array();
      value_list.value(row.value);
    }
    key_list.end_array();
    value_list.end_array();
    const auto input = keys.size() + values.size();
    return limited(sandbox_.reduce(script_, keys, values, false, budget), input, input / 2);
  }

  std::string rereduce(std::span<const std::string> partials, Budget& budget) const override {
    budget.require_blocking();
    if (const auto* failed = first_failure(partials)) return *failed;
    const auto values = json_array([&](JsonWriter& json) {
      for (const auto& partial : partials) json.raw(partial);
    });
    // A single partial reduction has shrunk already, and cannot be asked to halve again.
    const auto allowed = partials.size() == 1 ? values.size() : values.size() / 2;
    return limited(sandbox_.reduce(script_, "null", values, true, budget), values.size(), allowed);
  }

  std::string finish(std::string_view partial) const override {
    if (!is_failure(partial)) return std::string(partial);
    std::string overflow(kOverflowPrefix);
    return overflow.append(R"("reason":)").append(json_string(failure_description(partial))).append("}");
  }

  bool blocks() const override { return true; }

 private:
  std::string limited(std::string result, std::size_t input, std::size_t allowed) const {
    if (result.size() <= std::max(kFreeResultBytes, allowed) || !settings_.reduce_limit.is("true")) return result;
    return failed_partial("The reduce function must shrink its input, but made " + std::to_string(result.size()) +
                          " bytes of " + std::to_string(input) + " (query_server_config/reduce_limit).");
  }

  Script script_;
  Sandbox& sandbox_;
  const Settings& settings_;
};

/// Parses the N of `_top_N` or `_bottom_N`, which follows `prefix`. Throws `invalid_design_doc` if it is out of range.
std::size_t rank_count(std::string_view source, std::string_view prefix) {
  std::size_t count = 0;
  std::from_chars(source.data() + prefix.size(), source.data() + source.size(), count);
  if (count >= 1 && count <= kMaxRankCount) return count;
  throw Error::invalid_design("`" + excerpt(source) + "` is not a supported reduce function: the N of " +
                              std::string(prefix) + "N must be from 1 to " + std::to_string(kMaxRankCount) + ".");
}

}  // namespace

std::unique_ptr<const Reducer> make_reducer(Script script, Sandbox& sandbox, const Settings& settings) {
  const std::string_view source = script.source;
  if (!is_builtin_reducer(source)) return std::make_unique<ScriptReducer>(std::move(script), sandbox, settings);
  // CouchDB ignores whatever follows the name, and design documents rely on it.
  if (source.starts_with("_count")) return std::make_unique<CountReducer>();
  if (source.starts_with("_sum")) return make_sum_reducer(settings);
  if (source.starts_with("_stats")) return make_stats_reducer();
  if (source.starts_with("_approx_count_distinct")) return make_distinct_reducer();
  if (source.starts_with("_first")) return make_edge_reducer(End::low);
  if (source.starts_with("_last")) return make_edge_reducer(End::high);
  if (source.starts_with("_bottom_")) return make_rank_reducer(End::low, rank_count(source, "_bottom_"));
  if (source.starts_with("_top_")) return make_rank_reducer(End::high, rank_count(source, "_top_"));
  throw Error::invalid_design("`" + excerpt(source) + "` is not a supported reduce function.");
}

bool is_builtin_reducer(std::string_view source) {
  return source.starts_with('_');
}

bool is_reduce_overflow(std::string_view finished) {
  return finished.starts_with(kOverflowPrefix);
}

}  // namespace sectional
