#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/json/json_writer.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/plan/planner.hpp"
#include "query/mango/run/match_stream.hpp"

namespace sectional::mango {

/// Maps an index's columns, and the document id, to their fields in a `FieldSet`.
class KeyFields {
 public:
  KeyFields() = default;
  KeyFields(const FieldSet& fields, const JsonIndex& index) : id_(fields.find({"_id"})) {
    for (const auto& column : index.columns())
      columns_.push_back(names_elements(column) ? std::nullopt : fields.find(column));
  }

  /// Calls `load(field, value)` for each mapped column and for the id. The id's value is valid until the next call.
  template <class Load>
  void read(const Row& row, const Load& load) {
    auto column = columns_.begin();
    for (const auto value : row.key.elements()) {
      if (const auto field = *column++) load(*field, value);
    }
    if (!id_) return;
    id_json_.clear();
    put_json_string(id_json_, row.id);
    load(*id_, JsonView(id_json_));
  }

 private:
  std::vector<std::optional<FieldId>> columns_;
  std::optional<FieldId> id_;
  std::string id_json_;
};

/// The matches among the rows of JSON indexes or of `_all_docs`.
class RowMatches : public MatchStream {
 protected:
  using MatchStream::MatchStream;

  struct Reader {
    /// Null if there is nothing to read.
    std::unique_ptr<RowStream> rows;
    Conjunction on_keys;
    bool covering = false;
    KeyFields in_selector;
    KeyFields in_projection;
    const PartialFilter* filter = nullptr;
  };

  /// `index` is null for rows of `_all_docs`. If it is `covering`, its keys have all that the request needs.
  Reader reader_of(std::unique_ptr<RowStream> rows, const JsonIndex* index, bool covering) const {
    if (index == nullptr) return {std::move(rows)};
    const auto& predicate = request_.selector.predicate();
    return {std::move(rows),
            conditions_on_keys(predicate, *index),
            covering,
            KeyFields(predicate.fields, *index),
            covering ? KeyFields(request_.projection->fields(), *index) : KeyFields(),
            &index->filter()};
  }

  /// Whether the reader's current row matches. It reads the document only if the key does not decide.
  bool matches(Reader& reader, const Row& row) {
    bool passes = true;
    if (!reader.on_keys.empty() && !row.key.is_null()) {
      matcher_.clear();
      reader.in_selector.read(row, [this](FieldId field, JsonView value) { matcher_.load(field, value); });
      passes = std::ranges::all_of(reader.on_keys, [this](const Condition* one) { return matcher_.holds(*one); });
    }
    if (passes && !reader.covering) return examine(*reader.rows, row.id, reader.filter);
    ++keys_examined_;
    return passes;
  }

  /// As `values`, for the reader's current row.
  std::span<JsonView> values_of(Reader& reader, const Row& row) {
    if (!reader.covering) return MatchStream::values();
    budget_.spend(projected_.size() / 16);
    std::ranges::fill(projected_, JsonView());
    const auto& fields = request_.projection->fields();
    reader.in_projection.read(row, [&](FieldId field, JsonView value) { fields.resolve(field, value, projected_); });
    return projected_;
  }
};

}  // namespace sectional::mango
