#include "query/search/index/field_index.hpp"

#include <spdlog/spdlog.h>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "query/index/reducer.hpp"
#include "query/search/index/document_rows.hpp"
#include "query/search/index/rows.hpp"

namespace sectional::search {
namespace {

class FieldTotalsReducer final : public Reducer {
 public:
  std::string reduce(std::span<const IndexRow> rows, Budget& /*budget*/) const override {
    FieldTotals totals;
    for (const auto& row : rows) {
      const auto length = ByteReader(row.value).varint();
      totals.documents += length > 0 ? 1 : 0;
      totals.length += length;
    }
    return totals.encode();
  }

  std::string rereduce(std::span<const std::string> partials, Budget& /*budget*/) const override {
    FieldTotals totals;
    for (const auto& partial : partials) {
      const auto part = FieldTotals::decode(partial);
      totals.documents += part.documents;
      totals.length += part.length;
    }
    return totals.encode();
  }

  std::string finish(std::string_view partial) const override {
    const auto totals = FieldTotals::decode(partial);
    std::string out;
    JsonWriter(out).begin_object().member("documents", totals.documents).member("length", totals.length).end_object();
    return out;
  }
};

Analyzers analyzers_of(JsonView description) {
  try {
    return Analyzers(description);
  } catch (const Error& error) {
    throw Error::invalid_design(error.reason());
  }
}

}  // namespace

FieldIndex::FieldIndex(bool partitioned, JsonView analyzer, std::string_view kind, std::string_view source)
    : IndexDefinition(partitioned, {kind, kRowFormat, analyzer.text(), source}), analyzers_(analyzers_of(analyzer)) {}

std::vector<std::vector<IndexRow>> FieldIndex::rows_of(std::span<const Document> documents) const {
  const auto fields = fields_of(documents);
  std::vector<std::vector<IndexRow>> rows(documents.size());
  for (std::size_t i = 0; i < documents.size(); ++i) {
    if (auto made = document_rows(documents[i].id, fields.at(i), analyzers_)) {
      rows[i] = std::move(*made);
    } else {
      spdlog::warn("Document {} is left out of a search index: its rows would take more than {} bytes",
                   excerpt(documents[i].id), kMaxDocumentRowBytes);
    }
  }
  return rows;
}

std::optional<KeyRange> FieldIndex::summarised_keys() const {
  return summarised_rows();
}

const Reducer* FieldIndex::reducer() const {
  static const FieldTotalsReducer instance;
  return &instance;
}

}  // namespace sectional::search
