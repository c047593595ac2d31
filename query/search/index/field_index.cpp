#include "query/search/index/field_index.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/index/reducer.hpp"
#include "query/search/analysis/unicode.hpp"
#include "query/search/index/row_summary.hpp"
#include "query/search/index/rows.hpp"

namespace sectional::search {
namespace {

using Kind = DocumentValue::Kind;
using FieldValues = std::vector<const Field*>;

/// The gap in positions between two values of a field, which keeps a phrase from matching across them.
constexpr std::uint32_t kGapBetweenValues = 100;
/// Running text sorts by its first words only, so that it is not stored a second time.
constexpr std::size_t kSortedProseBytes = 96;

struct Occurrences {
  std::vector<std::uint32_t> positions;
  double boost = 0;
};

/// The terms and values that one document has under one field name.
struct FieldContent {
  bool indexed = false;
  std::map<std::string, Occurrences> terms;
  std::uint64_t length = 0;
  std::uint32_t next_position = 0;
  std::set<std::pair<Kind, std::string>> values;
};

std::string boolean_text(const Field& field) {
  return std::get<bool>(field.value) ? "true" : "false";
}

std::string sort_text(const std::vector<Token>& tokens) {
  std::string text(whole_characters(tokens.front().term, kMaxKeyPart));
  for (std::size_t i = 1; i < tokens.size() && text.size() < kSortedProseBytes; ++i) {
    text += ' ';
    text += whole_characters(tokens[i].term, kSortedProseBytes);
  }
  return text;
}

void add_tokens(FieldContent& content, const Field& field, std::vector<Token> tokens) {
  if (tokens.empty()) return;
  if (field.sortable) content.values.emplace(Kind::text, sort_text(tokens));
  for (auto& token : tokens) {
    auto& occurrences = content.terms[std::move(token.term)];
    occurrences.positions.push_back(content.next_position + token.position);
    occurrences.boost = std::max(occurrences.boost, field.boost);
  }
  content.length += tokens.size();
  content.next_position += tokens.back().position + 1 + kGapBetweenValues;
}

void add_value(FieldContent& content, const Field& field, const Analyzer& analyzer) {
  content.indexed = content.indexed || field.indexed;
  if (const auto* number = std::get_if<double>(&field.value)) {
    if (field.indexed) content.values.emplace(Kind::number, encode_number(*number));
    if (field.facet) content.values.emplace(Kind::facet_number, encode_number(*number));
    return;
  }
  const auto* text = std::get_if<std::string>(&field.value);
  if (field.facet) content.values.emplace(Kind::facet_text, text != nullptr ? *text : boolean_text(field));
  if (!field.indexed) return;
  auto budget = Budget::unlimited();
  add_tokens(content, field,
             text != nullptr && field.analyzed ? analyzer.analyze(*text, budget)
                                               : std::vector{Token{text != nullptr ? *text : boolean_text(field)}});
}

void put_stored(JsonWriter& json, std::string_view name, FieldValues values) {
  std::erase_if(values, [](const Field* field) { return !field->stored; });
  if (values.empty()) return;
  json.key(name);
  if (values.size() > 1) json.begin_array();
  for (const auto* field : values) std::visit([&](const auto& value) { json.value(value); }, field->value);
  if (values.size() > 1) json.end_array();
}

class RowBuilder {
 public:
  explicit RowBuilder(std::string_view id) : id_(id) {}

  void add_field(std::string_view name, const FieldContent& content) {
    if (content.indexed) {
      std::string length;
      put_varint(length, content.length);
      add(list_prefix(RowKind::field, name), std::move(length));
    }
    for (const auto& [term, occurrences] : content.terms) {
      if (too_large()) return;
      add(list_prefix(RowKind::term, name, term),
          Posting::encode(content.length, occurrences.boost, occurrences.positions));
    }
    for (const auto& [kind, bytes] : content.values) {
      if (too_large()) return;
      DocumentValue{kind, name, bytes}.append_to(values_);
      if (kind == Kind::number) add(list_prefix(RowKind::number, name, bytes), {});
      if (kind == Kind::facet_text) add(list_prefix(RowKind::facet, name, bytes), {});
    }
  }

  bool too_large() const { return bytes_ + values_.size() > kMaxDocumentRowBytes; }

  std::vector<IndexRow> finish(std::string stored_fields) && {
    add(list_prefix(RowKind::document), std::move(values_));
    if (stored_fields != "{}") add(list_prefix(RowKind::stored), std::move(stored_fields));
    return std::move(rows_);
  }

 private:
  void add(std::string prefix, std::string value) {
    prefix += id_;
    bytes_ += prefix.size() + value.size();
    rows_.push_back({std::move(prefix), std::move(value)});
  }

  std::string_view id_;
  std::vector<IndexRow> rows_;
  std::string values_;
  std::size_t bytes_ = 0;
};

Analyzers analyzers_of(JsonView description) {
  try {
    return Analyzers(description);
  } catch (const Error& error) {
    throw Error::invalid_design(error.reason());
  }
}

}  // namespace

std::optional<std::vector<IndexRow>> document_rows(std::string_view id, std::span<const Field> fields,
                                                   const Analyzers& analyzers) {
  if (fields.empty()) return std::vector<IndexRow>{};
  std::map<std::string_view, FieldValues> by_name;
  for (const auto& field : fields) by_name[field.name].push_back(&field);

  RowBuilder rows(id);
  std::string stored_fields;
  JsonWriter stored(stored_fields);
  stored.begin_object();
  for (const auto& [name, values] : by_name) {
    FieldContent content;
    for (const auto* field : values) add_value(content, *field, analyzers.of(name));
    rows.add_field(name, content);
    if (rows.too_large()) return std::nullopt;
    put_stored(stored, name, values);
  }
  stored.end_object();
  return std::move(rows).finish(std::move(stored_fields));
}

FieldIndex::FieldIndex(bool partitioned, JsonView analyzer, std::string_view kind, std::string_view source)
    : IndexDefinition(partitioned, {kind, kRowFormat, analyzer.text(), source}), analyzers_(analyzers_of(analyzer)) {}

std::vector<std::vector<IndexRow>> FieldIndex::rows_of(std::span<const Document> documents) const {
  DocumentFailures ignored;
  return rows_and_failures(documents, ignored);
}

std::vector<std::vector<IndexRow>> FieldIndex::rows_and_failures(std::span<const Document> documents,
                                                                 DocumentFailures& failures) const {
  const auto fields = fields_of(documents, failures);
  std::vector<std::vector<IndexRow>> rows(documents.size());
  for (std::size_t i = 0; i < documents.size(); ++i) {
    if (auto made = document_rows(documents[i].id, fields.at(i), analyzers_)) {
      rows[i] = std::move(*made);
    } else {
      spdlog::warn("Document {} is left out of a search index: its rows would take more than {} bytes",
                   excerpt(documents[i].id), kMaxDocumentRowBytes);
      failures[i] = "Its rows would take more than " + std::to_string(kMaxDocumentRowBytes) + " bytes.";
    }
  }
  return rows;
}

std::optional<KeyRange> FieldIndex::summarised_keys() const {
  return summarised_rows();
}

const Reducer* FieldIndex::reducer() const {
  return &row_summary_reducer();
}

}  // namespace sectional::search
