#include "cli/import/document_maker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "cli/common/console.hpp"
#include "model/document.hpp"
#include "model/ids.hpp"

namespace sectional {
namespace {

Error no_value(const FieldName& field) {
  return Error::bad_request("The record has no text or number in " + in_quotes(field.text()) + ".");
}

std::string required_text(const KeyFields& fields, JsonView record) {
  auto text = fields.key_of(record);
  if (!text)
    throw no_value(*std::ranges::find_if(fields.fields(), [&](auto& field) { return !id_text(field.in(record)); }));
  return std::move(*text);
}

}  // namespace

DocumentMaker::DocumentMaker(const std::optional<std::string>& key_fields,
                             const std::optional<std::string>& id_fields) {
  if (id_fields) id_fields_.emplace(*id_fields, "--id");
  if (key_fields) key_fields_.emplace(*key_fields, "--partition-by");
}

std::vector<FieldName> DocumentMaker::named_fields() const {
  auto fields = key_fields_ ? key_fields_->fields() : std::vector<FieldName>();
  if (id_fields_) fields.insert(fields.end(), id_fields_->fields().begin(), id_fields_->fields().end());
  return fields;
}

NewDocument DocumentMaker::make(const Place& place, JsonView record) const {
  NewDocument document{place, id_of(record)};
  JsonWriter json(document.json);
  json.begin_object().member("_id", document.id);
  for (const auto& member : record.members()) {
    const auto& name = member.name;
    const bool names_revision = name.equals("_rev") || name.equals("_revisions");
    if (!name.equals("_id") && (keeps_revisions_ || !names_revision)) json.raw(member.text());
  }
  json.end_object();
  // Validate here, since the server would refuse the whole batch for one invalid document.
  DocumentInput::parse(JsonView(document.json));
  return document;
}

std::string DocumentMaker::id_of(JsonView record) const {
  const auto own_value = record["_id"];
  const auto own = id_text(own_value);
  if (own && is_design_id(*own)) return *own;
  if (!id_fields_ && !own && own_value && !own_value.is_null()) throw no_value(FieldName("_id"));

  const auto prefix = key_fields_ ? key_prefix_of(record) : "";
  auto id = id_fields_ ? required_text(*id_fields_, record) : own ? *own : sequential_uuid();
  if (id != own || !id.starts_with(prefix)) id.insert(0, prefix);
  if (id[prefix.size()] == '_') {
    throw Error::bad_request("The id " + in_quotes(id.substr(prefix.size())) + " must not start with an underscore.");
  }
  if (const auto error = document_id_error(id, key_fields_.has_value())) throw *error;
  return id;
}

std::string DocumentMaker::key_prefix_of(JsonView record) const {
  const auto key = required_text(*key_fields_, record);
  try {
    return PartitionKey::parse(key).id_prefix();
  } catch (const Error& error) {
    throw Error::bad_request(fmt::format("{} cannot be a partition key. {}.", in_quotes(key), error.reason()));
  }
}

}  // namespace sectional
