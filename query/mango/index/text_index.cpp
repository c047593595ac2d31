#include "query/mango/index/text_index.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/collation.hpp"
#include "query/mango/selector/value_ranges.hpp"

namespace sectional::mango {
namespace {

constexpr std::size_t kMaxKeyBytes = 64;
/// Longer paths get no keys, and are left to the matcher. Each value repeats its path, so a document's rows could
/// otherwise grow with the square of its size.
constexpr std::size_t kMaxPathBytes = 256;
constexpr std::size_t kMaxPlaceDigits = 9;
/// Past this many fields, a document's further values get no keys, and only those that it may sort by are indexed.
constexpr std::size_t kMaxKeyedFields = 100'000;

std::string analyzers_of(JsonView definition) {
  return R"({"name":"perfield","default":"keyword","fields":{"$default":)" +
         std::string(default_field_analyzer(definition).text()) + "}}";
}

bool is_listed_field(JsonView item) {
  const auto type = item["type"];
  return item.size() == 2 && item["name"].is_string() && !item["name"].equals("") &&
         (type.equals("string") || type.equals("number") || type.equals("boolean"));
}

}  // namespace

TextPath TextPath::child(std::string_view step) const {
  if (text_.size() > kMaxPathBytes) return *this;
  const bool is_place =
      step.size() <= kMaxPlaceDigits && std::ranges::all_of(step, [](char next) { return next >= '0' && next <= '9'; });
  TextPath path = *this;
  path.text_.append(".").append(is_place ? "[]" : step.substr(0, kMaxPathBytes));
  return path;
}

TextPath TextPath::below(const FieldPath& steps) const {
  TextPath path = *this;
  for (const auto& step : steps) path = path.child(step);
  return path;
}

std::string key_term(std::string_view key) {
  const bool is_container = key >= type_key_prefix(JsonType::array);
  return to_hex(key.substr(0, is_container ? 1 : kMaxKeyBytes));
}

/// Walks one document and collects its search fields.
class TextIndex::Collector {
 public:
  Collector(const TextIndex& index, std::vector<search::Field>& fields) : index_(index), fields_(fields) {}

  void add_children(JsonView value, const TextPath& path) {
    for (const auto& member : value.members()) {
      auto step = member.name.as_string();
      const auto child = path.child(step);
      add(member.value, child, std::move(step));
    }
    if (!value.is_array()) return;
    const auto child = path.element();
    for (const auto element : value.elements()) add(element, child, "[]");
  }

 private:
  void add(JsonView value, const TextPath& path, std::string step) {
    const bool lists_fields = !index_.listed_.empty();
    if (lists_fields && !index_.reachable_.contains(path.text())) return;
    steps_.push_back(std::move(step));
    if (index_.has_keys(path)) add_keys(value, path);
    const bool is_revision = steps_.front() == "_rev" || steps_.front() == "_conflicts";
    const bool has_words = lists_fields ? index_.strings_.contains(path.text()) : !is_revision;
    if (value.is_string() && index_.default_field_ && has_words) {
      fields_.push_back({.name = std::string(kDefaultField), .value = value.as_string(), .sortable = false});
    }
    add_children(value, path);
    steps_.pop_back();
  }

  void add_keys(JsonView value, const TextPath& path) {
    if (fields_.size() >= kMaxKeyedFields) {
      if (!std::exchange(overflowed_, true))
        fields_.push_back({.name = std::string(kOverflowField), .value = true, .sortable = false});
      if (sorts_by(value, path)) keep_if_extreme(sort_field(value));
      return;
    }
    std::string key;
    if (value.is_array() || value.is_object()) {
      key = type_key_prefix(value.type());
    } else {
      put_value_key(key, value, path.is_id());
    }
    fields_.push_back({.name = path.key_field(), .value = key_term(key), .sortable = false});
    if (value.is_array() && index_.array_lengths_) {
      fields_.push_back({.name = path.size_field(), .value = std::to_string(value.size()), .sortable = false});
    }
    if (sorts_by(value, path)) fields_.push_back(sort_field(value));
  }

  bool sorts_by(JsonView value, const TextPath& path) const {
    return (value.is_string() || value.is_number()) && (index_.listed_.empty() || index_.listed_.contains(path.text()));
  }

  search::Field sort_field(JsonView value) const {
    if (value.is_string()) return {field_name(steps_), value.as_string()};
    return {field_name(steps_), value.as_double()};
  }

  /// A document sorts by the lowest or the highest value of a field, so the others of a long array can go.
  void keep_if_extreme(search::Field field) {
    const auto kind = std::pair(field.name, field.value.index());
    const auto known = extremes_.find(kind);
    if (known == extremes_.end()) {
      if (extremes_.size() == kMaxKeyedFields) return;
      extremes_.emplace(kind, Extremes{fields_.size(), fields_.size()});
      return fields_.push_back(std::move(field));
    }
    auto& [lowest, highest] = known->second;
    const bool is_lower = field.value < fields_[lowest].value;
    if (!is_lower && field.value <= fields_[highest].value) return;
    auto& place = is_lower ? lowest : highest;
    if (lowest == highest) {
      place = fields_.size();
      return fields_.push_back(std::move(field));
    }
    fields_[place] = std::move(field);
  }

  /// The indexes in `fields_` of one field's lowest and highest value.
  struct Extremes {
    std::size_t lowest;
    std::size_t highest;
  };

  const TextIndex& index_;
  std::vector<search::Field>& fields_;
  FieldPath steps_;
  bool overflowed_ = false;
  /// The extremes of each field, keyed by its name and the type of its values.
  std::map<std::pair<std::string, std::size_t>, Extremes> extremes_;
};

TextIndex::TextIndex(JsonView definition, bool partitioned)
    : FieldIndex(partitioned, JsonView(analyzers_of(definition)), "mango text", definition.text()),
      filter_(definition),
      default_field_(!definition["default_field"].is_false() && !definition["default_field"]["enabled"].is_false()),
      array_lengths_(!definition["index_array_lengths"].is_false()) {
  const auto list = definition["fields"];
  const auto invalid_list = [&] {
    return Error::invalid(
        "invalid_index_fields_definition",
        R"(The fields of a text index must be {"name": ..., "type": "string", "number" or "boolean"}, )"
        "not: " +
            excerpt(list.text()));
  };
  if (list && !list.is_array() && !list.equals("all_fields")) throw invalid_list();
  for (const auto item : list.elements()) {
    if (!is_listed_field(item)) throw invalid_list();
    TextPath path;
    for (const auto& step : parse_field_path(item["name"].as_string())) {
      path = path.child(step);
      reachable_.insert(path.text());
    }
    listed_.insert(path.text());
    if (item["type"].equals("string")) strings_.insert(path.text());
  }
  // `_id` is always indexed, so that every document is in the index even if it has none of the listed fields.
  reachable_.insert(TextPath().child("_id").text());
}

bool TextIndex::has_keys(const TextPath& path) const {
  const auto& text = path.text();
  if (text.empty() || text.size() > kMaxPathBytes) return false;
  return listed_.empty() || reachable_.contains(text);
}

bool TextIndex::sorts_by(const FieldPath& field) const {
  const auto path = TextPath().below(field);
  return has_keys(path) && (listed_.empty() || listed_.contains(path.text()));
}

std::vector<std::vector<search::Field>> TextIndex::fields_of(std::span<const Document> documents,
                                                             DocumentFailures& /*failures*/) const {
  std::vector<std::vector<search::Field>> fields;
  fields.reserve(documents.size());
  for (const auto& document : documents) {
    auto& own = fields.emplace_back();
    const auto json = document_json(document, {.conflicts = true});
    if (filter_.admits(JsonView(json))) Collector(*this, own).add_children(JsonView(json), {});
  }
  return fields;
}

std::shared_ptr<const IndexDefinition> parse_text_index(JsonView index_member, bool partitioned) {
  const auto definition = index_member["index"];
  if (!definition.is_object()) throw Error::invalid_design("The `index` of a Mango text index must be an object.");
  return std::make_shared<TextIndex>(definition, partitioned);
}

JsonView default_field_analyzer(JsonView definition) {
  const auto analyzer = definition["default_field"]["analyzer"];
  return analyzer ? analyzer : JsonView(R"("standard")");
}

}  // namespace sectional::mango
