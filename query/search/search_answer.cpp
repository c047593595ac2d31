#include "query/search/search_answer.hpp"

#include <algorithm>
#include <map>

#include "base/json/json_writer.hpp"

namespace sectional::search {
namespace {

void put_sort_value(JsonWriter& json, const SortValue& value) {
  if (const auto* number = std::get_if<double>(&value)) {
    json.value(*number);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    json.value(*text);
  } else {
    json.null();
  }
}

void put_typed_sort_value(JsonWriter& json, const SortValue& value, bool is_score) {
  json.begin_object().member("@type", is_score ? "float" : std::holds_alternative<double>(value) ? "double" : "string");
  put_sort_value(json.key("value"), value);
  json.end_object();
}

void keep_commonest(ValueCounts& field, std::size_t most) {
  std::vector<std::pair<std::string, std::uint64_t>> counts(field.counts.begin(), field.counts.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& one) { return one.second; });
  counts.resize(std::min(most, counts.size()));
  field.counts = {counts.begin(), counts.end()};
}

void put_facets(JsonWriter& json, const Facets& facets) {
  if (!facets.counts.empty()) {
    json.key("counts").begin_object();
    for (const auto& field : facets.counts) {
      json.key(field.field).begin_object();
      for (const auto& [value, count] : field.counts) json.member(value, count);
      json.end_object();
    }
    json.end_object();
  }
  if (!facets.ranges.empty()) {
    json.key("ranges").begin_object();
    for (const auto& field : facets.ranges) {
      json.key(field.field).begin_object();
      for (const auto& bucket : field.ranges) json.member(bucket.label, bucket.count);
      json.end_object();
    }
    json.end_object();
  }
}

class SearchAnswer final : public ResultWriter {
 public:
  SearchAnswer(std::unique_ptr<Searcher> searcher, std::shared_ptr<const FieldIndex> index, SearchOptions options,
               QueryReport& report, Budget& budget)
      : searcher_(std::move(searcher)),
        index_(std::move(index)),
        options_(std::move(options)),
        budget_(budget),
        result_(searcher_->search(options_.request)) {
    report.rows_examined = result_.examined;
    report.rows_returned = result_.hits.size();
    for (const auto& group : result_.groups) report.rows_returned += group.hits.size();
    for (auto& field : result_.facets.counts) {
      if (options_.top_counts) keep_commonest(field, *options_.top_counts);
    }
    for (const auto& field : options_.highlight_fields) {
      budget_.spend(16);
      highlighters_.try_emplace(field, options_.request.query, field, index_->analyzers().of(field),
                                options_.highlight_style);
    }
  }

  bool write_next(std::string& out) override {
    if (hits_ == nullptr) {
      put_head(out);
    } else if (next_hit_ < hits_->size()) {
      if (next_hit_ > 0) out += ',';
      put_hit(out, (*hits_)[next_hit_++]);
    } else if (next_group_ < result_.groups.size()) {
      out += next_group_ == 0 ? R"(],"groups":[)" : "]},";
      begin_group(out, result_.groups[next_group_++]);
    } else {
      out += next_group_ > 0 ? "]}]" : options_.request.groups ? R"(],"groups":[])" : "]";
      out += '}';
      return false;
    }
    return true;
  }

 private:
  bool is_nouveau() const { return options_.dialect == Dialect::nouveau; }

  void put_order(JsonWriter& json, const Hit& hit) const {
    const auto& order = options_.request.order;
    json.key("order").begin_array();
    for (std::size_t i = 0; i <= hit.order.size(); ++i) {
      const bool is_id = i == hit.order.size();
      const auto value = is_id ? SortValue(hit.id) : hit.order[i];
      const bool is_score = !is_id && order.at(i).by == SortField::By::score;
      is_nouveau() ? put_typed_sort_value(json, value, is_score) : put_sort_value(json, value);
    }
    json.end_array();
  }

  /// A grouped answer has an empty `rows` too, since the SDKs' models require one.
  void put_head(std::string& out) {
    JsonWriter json(out);
    json.begin_object();
    if (is_nouveau()) {
      json.member("total_hits", result_.total).member("total_hits_relation", "EQUAL_TO");
      if (result_.facets.counts.empty()) json.key("counts").null();
      if (result_.facets.ranges.empty()) json.key("ranges").null();
    } else if (!options_.request.omits_total) {
      json.member("total_rows", result_.total);
    }
    if (!options_.request.groups) json.member("bookmark", result_.bookmark());
    put_facets(json, result_.facets);
    json.key(is_nouveau() ? "hits" : "rows").begin_array();
    hits_ = &result_.hits;
  }

  void begin_group(std::string& out, const Group& group) {
    JsonWriter json(out);
    put_sort_value(json.begin_object().key("by"), group.by);
    json.member("total_rows", group.total).key("rows").begin_array();
    hits_ = &group.hits;
    next_hit_ = 0;
  }

  void put_hit(std::string& out, const Hit& hit) {
    const bool wants_fields = !options_.include_fields || !options_.include_fields->empty() || !highlighters_.empty();
    const auto content = searcher_->content(hit, wants_fields, options_.include_docs);
    const JsonView stored(content.stored_fields);
    budget_.spend_bytes(stored.text().size());

    JsonWriter json(out);
    put_order(json.begin_object().member("id", hit.id), hit);
    json.key("fields").begin_object();
    for (const auto& field : stored.members()) {
      if (!options_.include_fields || options_.include_fields->contains(field.name.as_string())) json.raw(field.text());
    }
    json.end_object();
    if (!highlighters_.empty()) put_highlights(json, stored);
    if (content.document) {
      put_document_json(json.key("doc").next_value(), *content.document);
    } else if (options_.include_docs) {
      json.key("doc").null();
    }
    json.end_object();
  }

  void put_highlights(JsonWriter& json, JsonView stored) {
    json.key("highlights").begin_object();
    for (const auto& [field, highlighter] : highlighters_) {
      budget_.spend_bytes(stored.text().size());
      json.key(field).array_of(highlighter.fragments(stored[field], budget_));
    }
    json.end_object();
  }

  std::unique_ptr<Searcher> searcher_;
  std::shared_ptr<const FieldIndex> index_;
  SearchOptions options_;
  Budget& budget_;
  SearchResult result_;
  std::map<std::string, Highlighter> highlighters_;

  /// The open `rows` array: the answer's own, and then each group's.
  const std::vector<Hit>* hits_ = nullptr;
  std::size_t next_hit_ = 0;
  std::size_t next_group_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> answer_search(std::unique_ptr<Searcher> searcher, std::shared_ptr<const FieldIndex> index,
                                            SearchOptions options, QueryReport& report, Budget& budget) {
  return std::make_unique<SearchAnswer>(std::move(searcher), std::move(index), std::move(options), report, budget);
}

}  // namespace sectional::search
