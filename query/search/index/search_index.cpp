#include "query/search/index/search_index.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/search/index/field_index.hpp"

namespace sectional::search {
namespace {

/// The field of one `[name, value, options]` call. Throws `bad_request` for arguments that `index` does not take.
Field field_of(JsonView call) {
  const auto name = call.at(0);
  const auto value = call.at(1);
  const auto options = call.at(2);
  if (!name.is_string()) throw Error::bad_request("a field's name must be a string");

  Field field{name.as_string()};
  if (field.name.starts_with('_')) throw Error::bad_request("a field's name must not start with an underscore");
  if (value.is_string()) {
    field.value = value.as_string();
  } else if (value.is_number()) {
    field.value = value.as_double();
  } else if (value.is_bool()) {
    field.value = value.is_true();
  } else {
    throw Error::bad_request("the value of `" + excerpt(field.name) + "` must be a string, a number or a boolean");
  }

  // Older design documents say "yes" and "no".
  field.stored = options["store"].is_true() || options["store"].equals("yes");
  field.indexed = !options["index"].is_false() && !options["index"].equals("no");
  field.facet = options["facet"].is_true();
  if (const auto boost = options["boost"]; boost.is_number()) field.boost = std::clamp(boost.as_double(), 0.0, 1e30);
  return field;
}

/// The same for Nouveau's `[type, name, value, options]`.
Field typed_field_of(JsonView call) {
  const auto type = call.at(0).string_or("");
  const auto value = call.at(2);
  if (!call.at(1).is_string()) throw Error::bad_request("a field's name must be a string");
  Field field{call.at(1).as_string()};
  if (field.name.starts_with('_')) throw Error::bad_request("a field's name must not start with an underscore");
  if (value.is_number() && (type == "double" || type == "stored")) {
    field.value = value.as_double();
  } else if (value.is_string() && (type == "string" || type == "text" || type == "stored")) {
    field.value = value.as_string();
  } else {
    throw Error::bad_request(
        "`" + excerpt(field.name) +
        "` must be a string of the type string, text or stored, or a number of the type double or stored");
  }
  field.indexed = type != "stored";
  field.analyzed = type == "text";
  field.facet = field.sortable = field.indexed && !field.analyzed;
  field.stored = !field.indexed || call.at(3)["store"].is_true();
  return field;
}

/// How an index function's calls become fields. `kind` is part of the index's identity.
struct Calls {
  std::string_view kind;
  Field (*field_of)(JsonView call);
};

class ScriptIndex final : public FieldIndex {
 public:
  ScriptIndex(Calls calls, Script script, JsonView analyzer, bool partitioned, Sandbox& sandbox)
      : FieldIndex(partitioned, analyzer, calls.kind, script.source + '\0' + script.modules),
        calls_(calls),
        script_(std::move(script)),
        sandbox_(sandbox) {}

 private:
  std::vector<std::vector<Field>> fields_of(std::span<const Document> documents,
                                            DocumentFailures& failures) const override {
    std::vector<std::string> texts;
    texts.reserve(documents.size());
    for (const auto& document : documents) texts.push_back(document_json(document, {.conflicts = true}));
    const auto calls = sandbox_.index(script_, texts, &failures);

    std::vector<std::vector<Field>> fields(documents.size());
    for (std::size_t i = 0; i < documents.size(); ++i) {
      try {
        for (const auto call : JsonView(calls.at(i)).elements()) fields[i].push_back(calls_.field_of(call));
      } catch (const Error& error) {
        spdlog::warn("{} skips document {}: {}", excerpt(script_.label), excerpt(documents[i].id), error.what());
        fields[i].clear();
        failures[i] = error.reason();
      }
    }
    return fields;
  }

  Calls calls_;
  Script script_;
  Sandbox& sandbox_;
};

}  // namespace

std::shared_ptr<IndexDefinition> parse_search_index(Script script, JsonView index_member, bool partitioned,
                                                    Sandbox& sandbox) {
  return std::make_shared<ScriptIndex>(Calls{"search", field_of}, std::move(script), index_member["analyzer"],
                                       partitioned, sandbox);
}

std::shared_ptr<IndexDefinition> parse_nouveau_index(Script script, JsonView index_member, bool partitioned,
                                                     Sandbox& sandbox) {
  const auto analyzer = json_object([&](JsonWriter& json) {
    json.member("name", "perfield");
    if (const auto common = index_member["default_analyzer"]) json.member("default", common);
    if (const auto fields = index_member["field_analyzers"]) json.member("fields", fields);
  });
  return std::make_shared<ScriptIndex>(Calls{"nouveau", typed_field_of}, std::move(script), JsonView(analyzer),
                                       partitioned, sandbox);
}

}  // namespace sectional::search
