#include "query/mango/plan/index_edit.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/mango/index/text_index.hpp"
#include "query/mango/parse/options.hpp"

namespace sectional::mango {
namespace {

void allow_only(JsonView object, std::initializer_list<std::string_view> names) {
  for (const auto& member : object.members()) {
    const auto name = member.name.as_string();
    if (std::ranges::find(names, name) == names.end()) reject_unknown_member(name, names);
  }
}

JsonView member_or(JsonView object, std::string_view name, std::string_view fallback) {
  const auto value = object[name];
  return value ? value : JsonView(fallback);
}

std::string normalised_selector(JsonView definition, std::string_view name) {
  return Selector::parse(member_or(definition, name, "{}")).normalised();
}

std::string json_index_source(JsonView definition, bool is_unique) {
  const auto fields = SortSpec::parse(required_member(definition, "fields"));
  fields.require_one_direction();
  allow_only(definition, {"fields", "partial_filter_selector"});
  if (fields.names.empty()) throw Error::invalid("invalid_index", "An index needs at least one field.");

  std::string source;
  JsonWriter json(source);
  json.begin_object().key("map").begin_object().key("fields").begin_object();
  for (auto name = fields.names.begin(); name != fields.names.end(); ++name) {
    if (std::find(fields.names.begin(), name, *name) == name) json.member(*name, fields.direction_name(0));
  }
  json.end_object().key("partial_filter_selector").raw(normalised_selector(definition, "partial_filter_selector"));
  json.end_object().member("reduce", "_count");
  json.key("options").begin_object().member("def", definition);
  if (is_unique) json.member("unique", true);
  json.end_object().end_object();
  parse_json_index(JsonView(source), false);
  return source;
}

std::string text_index_source(JsonView definition) {
  allow_only(definition, {"fields", "partial_filter_selector", "selector", "default_analyzer", "default_field",
                          "index_array_lengths"});
  const auto analyzer = member_or(definition, "default_analyzer", R"("keyword")");
  const auto default_field = member_or(definition, "default_field", "{}");
  const search::Analyzers known(analyzer);
  if (!default_field.is_object()) boolean_option(default_field);

  std::string source;
  JsonWriter json(source);
  json.begin_object().key("index").begin_object();
  json.member("default_analyzer", analyzer).member("default_field", default_field);
  json.key("partial_filter_selector").raw(normalised_selector(definition, "partial_filter_selector"));
  json.key("selector").raw(normalised_selector(definition, "selector"));
  json.member("fields", member_or(definition, "fields", R"("all_fields")"));
  json.member("index_array_lengths", boolean_option(member_or(definition, "index_array_lengths", "true")));
  json.end_object().key("analyzer").begin_object().member("name", "perfield");
  json.member("default", analyzer).key("fields").begin_object();
  json.member(kDefaultField, default_field_analyzer(definition)).end_object().end_object().end_object();
  parse_text_index(JsonView(source), false);
  return source;
}

std::optional<std::string> optional_name(JsonView value) {
  if (!value || value.is_null()) return std::nullopt;
  auto name = string_option(value);
  if (name.empty() || name == kDesignPrefix) {
    throw Error::invalid("invalid_empty_string", "Index name or ddoc cannot be empty string");
  }
  return name;
}

/// A copy of `object` with the member `name` replaced in place, or appended. A missing `value` removes the member.
std::string with_member(JsonView object, std::string_view name, JsonView value) {
  return json_object([&](JsonWriter& json) {
    for (const auto& member : object.members()) {
      if (!member.name.equals(name)) {
        json.raw(member.text());
      } else if (value) {
        json.member(name, std::exchange(value, {}));
      }
    }
    if (value) json.member(name, value);
  });
}

}  // namespace

NewIndex NewIndex::parse(JsonView body) {
  const auto definition = required_member(body, "index");
  allow_only(body, {"index", "type", "name", "ddoc", "partitioned", "unique"});
  const auto type = string_option(member_or(body, "type", R"("json")"));
  if (type != "json" && type != "text" && type != "nouveau")
    throw Error::invalid("invalid_index", "Invalid type for index: " + excerpt(type));
  if (!definition.is_object()) {
    throw Error::invalid("invalid_index", "An index must be an object, not: " + excerpt(definition.text()));
  }

  const bool is_unique = boolean_option(member_or(body, "unique", "false"));
  if (is_unique && type != "json") throw Error::invalid("invalid_index", "Only a JSON index can be unique.");

  NewIndex index;
  index.kind = type == "json" ? IndexKind::mango : IndexKind::text;
  index.source = type == "json" ? json_index_source(definition, is_unique) : text_index_source(definition);
  const auto scope = body["partitioned"];
  if (scope && !scope.equals("db_default")) index.partitioned = boolean_option(scope);

  const auto name = optional_name(body["name"]);
  const auto digest = to_hex(sha256({index.source, scope.text(), ":", name.value_or("")})).substr(0, 40);
  index.name = name.value_or(digest);
  index.design_id = design_id_of(optional_name(body["ddoc"]).value_or(digest));
  return index;
}

bool holds_indexes(JsonView body) {
  return body["language"].equals("query");
}

std::optional<std::string> with_index(JsonView body, const NewIndex& index, bool partitioned_by_default) {
  const std::string_view section = index.kind == IndexKind::text ? "indexes" : "views";
  const auto members = with_member(body[section], index.name, JsonView(index.source));
  if (!body) {
    auto created = with_member(JsonView(R"({"language":"query"})"), section, JsonView(members));
    if (!index.partitioned) return created;
    return with_member(JsonView(created), "options",
                       JsonView(*index.partitioned ? R"({"partitioned":true})" : R"({"partitioned":false})"));
  }
  if (!holds_indexes(body)) {
    throw Error::invalid("invalid_ddoc_lang", "Existing design doc has an invalid language: " +
                                                  excerpt(member_or(body, "language", "false").text()));
  }
  const auto scope = body["options"]["partitioned"];
  if ((scope ? scope.is_true() : partitioned_by_default) != index.partitioned.value_or(partitioned_by_default)) {
    throw Error::invalid(
        "invalid_partitioned_option",
        "Requested partitioned option does not match existing value on design document " + excerpt(index.design_id));
  }
  if (body[section][index.name].text() == index.source) return std::nullopt;
  return with_member(body, section, JsonView(members));
}

std::optional<std::string> without_index(JsonView body, std::string_view type, std::string_view name) {
  const std::string_view section = type == "json" ? "views" : "indexes";
  if (!holds_indexes(body) || (type != "json" && type != "text" && type != "nouveau") || !body[section][name]) {
    throw Error::not_found("missing");
  }
  const auto members = with_member(body[section], name, {});
  auto edited = with_member(body, section, members == "{}" ? JsonView() : JsonView(members));
  const JsonView left(edited);
  if (left["views"].members().empty() && left["indexes"].members().empty()) return std::nullopt;
  return edited;
}

std::vector<std::string> parse_bulk_delete(JsonView body) {
  const auto list = required_member(body, "docids");
  allow_only(body, {"docids"});
  if (!list.is_array_of_strings()) {
    throw Error::invalid("invalid_bulk_docs",
                         "Bulk Delete requires an array of non-null docids. Docids: " + excerpt(list.text()));
  }
  auto ids = list.strings();
  for (auto& id : ids) id = design_id_of(id);
  return ids;
}

}  // namespace sectional::mango
