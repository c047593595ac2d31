#include "http/api/queries/view_results.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "http/api/common/attachment_data.hpp"
#include "query/reduce/reducers.hpp"

namespace sectional {
namespace {

/// The base of every row listing: writes the response's head, and then `rows` after applying `skip` and `limit`.
class RowsResult : public ResultWriter {
 public:
  bool write_next(std::string& out) final {
    if (!head_.empty()) {
      out += std::exchange(head_, {});
      for (auto skipped = skipped_; skipped < query_.skip && !ended_; ++skipped) ended_ = !take();
    }
    const bool at_limit = written_ == query_.limit;
    if (ended_ || (at_limit && !query_.limit_is_cap) || !take()) {
      out += "\r\n]}";
      return false;
    }
    if (at_limit) throw too_many_rows();
    ++source_.report().rows_returned;
    out += written_++ == 0 ? "\r\n" : ",\r\n";
    JsonWriter json(out);
    write_row(json.begin_object());
    json.end_object();
    return true;
  }

  /// Throws if the rows would exceed the server's cap. It counts them in a second scan, without their documents.
  void validate_remaining() final {
    if (!query_.limit_is_cap) return;
    const auto allowed = query_.skip + *query_.limit;
    if (total_ && !query_.keys && *total_ <= allowed) return;
    auto bare = query_;
    bare.include_docs = bare.update_seq = false;
    const auto again = reopen(std::move(bare));
    for (auto rows = again->skipped_; again->advance();) {
      if (++rows > allowed) throw too_many_rows();
    }
  }

 protected:
  RowsResult(QuerySource& source, ViewQuery query) : source_(source), query_(std::move(query)) {
    source_.require(query_.fresh ? QuerySource::Freshness::current : QuerySource::Freshness::any);
    // Take the sequence before any row is read, so that the rows are at least this new.
    if (query_.update_seq) sequence_ = source_.update_sequence();
  }

  /// Opens another query on the same index or listing.
  virtual std::unique_ptr<RowsResult> reopen(ViewQuery query) const = 0;
  /// Moves to the next row; false at the end.
  virtual bool advance() = 0;
  /// Writes the members of the current row.
  virtual void write_row(JsonWriter& json) = 0;

  /// Prepares the members that precede `rows`. Without a total, `offset` is left out too.
  void set_head(std::optional<std::uint64_t> total, std::optional<std::uint64_t> offset,
                std::optional<Sequence> stale_at) {
    total_ = total;
    JsonWriter json(head_);
    json.begin_object();
    if (total) json.member("total_rows", *total).key("offset");
    if (total) offset ? json.value(std::min(*offset + query_.skip, *total)) : json.null();
    if (query_.update_seq) {
      const auto sequence = std::min(sequence_, stale_at.value_or(sequence_));
      const auto form = query_.masks_sequence ? TokenForm::masked : TokenForm::plain;
      json.member("update_seq", source_.database().token(sequence, form));
    }
    json.key("rows").begin_array();
  }

  /// Marks `scan` as the query's only read, unless the query `reads_more` or may have to count its rows.
  Scan as_only_read(Scan scan, bool reads_more) const {
    if (reads_more || query_.limit_is_cap) return scan;
    const auto limit = query_.limit.value_or(UINT64_MAX);
    scan.most_items = limit + std::min(query_.skip, UINT64_MAX - limit);
    return scan;
  }

  /// Opens a scan, without as many of the skipped rows as can be passed by a seek, and prepares the head. `within` has
  /// the rows that count towards the total.
  std::unique_ptr<RowStream> open_counted(Scan scan, const KeyRange& within, bool reads_more) {
    std::optional<Scan> rest;
    if (query_.skip > 0) skipped_ = source_.skip(rest.emplace(scan), query_.skip);
    auto reply = source_.rows(as_only_read(std::move(scan), reads_more || skipped_ > 0), within);
    set_head(reply.total, reply.offset, reply.stale_at);
    return skipped_ > 0 ? source_.scan(std::move(*rest)) : std::move(reply.rows);
  }

  LargeBodies large_bodies() const { return query_.include_docs ? LargeBodies::read : LargeBodies::skip; }

  void set_uncounted_head() { head_ = R"({"total_rows":null,"offset":null,"rows":[)"; }

  void put_doc(JsonWriter& json, const Document* document) const {
    json.key("doc");
    if (document != nullptr && query_.attachments) {
      auto expanded = *document;
      expand_stubs(expanded, 0, AttachmentForm::base64);
      put_document_json(json.next_value(), expanded, {.conflicts = query_.conflicts});
    } else if (document != nullptr) {
      put_document_json(json.next_value(), *document, {.conflicts = query_.conflicts});
    } else {
      json.null();
    }
  }

  void put_all_docs_row(JsonWriter& json, const Document& document) const {
    auto& out = json.next_value();
    put_json_string(out += R"("id":)", document.id);
    put_json_string(out += R"(,"key":)", document.id);
    document.revision.put_json(out += R"(,"value":{"rev":)");
    out += document.deleted ? R"(,"deleted":true})" : "}";
    if (query_.include_docs) put_doc(json, document.deleted ? nullptr : &document);
  }

  QuerySource& source_;
  const ViewQuery query_;

 private:
  bool take() {
    const bool has_row = advance();
    if (has_row) ++source_.report().rows_examined;
    return has_row;
  }

  Error too_many_rows() const {
    return Error::query_parse("The answer would have more than " + std::to_string(*query_.limit) +
                              " rows, which is the most for a partition query. Pass `limit`, and page with " +
                              (query_.keys ? "fewer `keys`." : "`start_key`."))
        .because(ErrorCause::row_limit);
  }

  std::string head_;
  std::optional<std::uint64_t> total_;
  Sequence sequence_ = 0;
  /// How many of the rows to skip the stream leaves out by itself.
  std::uint64_t skipped_ = 0;
  std::uint64_t written_ = 0;
  bool ended_ = false;
};

class DocumentRange final : public RowsResult {
 public:
  DocumentRange(QuerySource& source, const KeyRange& within, ViewQuery query)
      : RowsResult(source, std::move(query)), within_(within) {
    Scan scan{nullptr, {query_.id_range().intersect(within)}, query_.direction};
    scan.large_bodies = large_bodies();
    rows_ = open_counted(std::move(scan), within, query_.attachments);
  }

 private:
  std::unique_ptr<RowsResult> reopen(ViewQuery query) const override {
    return std::make_unique<DocumentRange>(source_, within_, std::move(query));
  }
  bool advance() override { return rows_->next() != nullptr; }
  void write_row(JsonWriter& json) override { put_all_docs_row(json, rows_->document().value()); }

  KeyRange within_;
  std::unique_ptr<RowStream> rows_;
};

class LocalDocuments final : public RowsResult {
 public:
  LocalDocuments(QuerySource& source, ViewQuery query) : RowsResult(source, std::move(query)) {
    Scan scan{nullptr, {}, query_.direction};
    if (!query_.keys) scan.ranges.push_back(query_.id_range());
    for (const auto key : query_.keys ? query_.listed_keys() : std::vector<JsonView>()) {
      if (key.is_string()) scan.ranges.push_back(KeyRange::only(key.as_string()));
    }
    set_uncounted_head();
    rows_ = source.local_rows(std::move(scan)).rows;
  }

 private:
  std::unique_ptr<RowsResult> reopen(ViewQuery query) const override {
    return std::make_unique<LocalDocuments>(source_, std::move(query));
  }
  bool advance() override { return rows_->next() != nullptr; }
  void write_row(JsonWriter& json) override { put_all_docs_row(json, rows_->document().value()); }

  std::unique_ptr<RowStream> rows_;
};

class ConflictedDocuments final : public RowsResult {
 public:
  ConflictedDocuments(QuerySource& source, ViewQuery query) : RowsResult(source, std::move(query)) {
    auto reply = source.conflicted_rows({nullptr, {query_.id_range()}, query_.direction});
    set_head(reply.total, std::nullopt, std::nullopt);
    rows_ = std::move(reply.rows);
  }

 private:
  std::unique_ptr<RowsResult> reopen(ViewQuery query) const override {
    return std::make_unique<ConflictedDocuments>(source_, std::move(query));
  }
  bool advance() override { return rows_->next() != nullptr; }

  void write_row(JsonWriter& json) override {
    const auto document = rows_->document();
    if (!document) throw Error::corrupt("A document that is listed as having conflicts is missing.");
    json.member("id", document->id).member("key", document->id).key("value").begin_object();
    document->revision.put_json(json.key("rev").next_value());
    json.key("conflicts").begin_array();
    for (const auto& conflict : document->conflicts) conflict.put_json(json.next_value());
    json.end_array().end_object();
    if (query_.include_docs) put_doc(json, &*document);
  }

  std::unique_ptr<RowStream> rows_;
};

class ListedDocuments final : public RowsResult {
 public:
  ListedDocuments(QuerySource& source, const KeyRange& within, ViewQuery query)
      : RowsResult(source, std::move(query)), within_(within), keys_(query_.listed_keys()) {
    set_head(source.rows({}, within).total, std::nullopt, std::nullopt);
  }

 private:
  std::unique_ptr<RowsResult> reopen(ViewQuery query) const override {
    return std::make_unique<ListedDocuments>(source_, within_, std::move(query));
  }
  bool advance() override { return taken_++ < keys_.size(); }

  void write_row(JsonWriter& json) override {
    const auto key = keys_[taken_ - 1];
    const auto document = key.is_string() ? source_.any_document(key.as_string(), large_bodies()) : std::nullopt;
    if (document) return put_all_docs_row(json, *document);
    json.member("key", key).member("error", "not_found");
  }

  KeyRange within_;
  std::vector<JsonView> keys_;
  std::size_t taken_ = 0;
};

/// What a query needs of a view. It stays valid after the design document is gone.
struct View {
  std::shared_ptr<const IndexDefinition> index;
  Collation collation;

  Scan scan_for(const ViewQuery& query) const {
    return {.index = index, .ranges = query.view_ranges(collation), .direction = query.direction, .origin = [&query] {
              return query.origin();
            }};
  }
};

class MapRows final : public RowsResult {
 public:
  MapRows(QuerySource& source, View view, ViewQuery query)
      : RowsResult(source, std::move(query)), view_(std::move(view)) {
    auto scan = view_.scan_for(query_);
    if (query_.include_docs) scan.documents_wanted = query_.limit.value_or(std::numeric_limits<std::uint64_t>::max());
    rows_ = open_counted(std::move(scan), KeyRange::all(), query_.include_docs);
  }

 private:
  std::unique_ptr<RowsResult> reopen(ViewQuery query) const override {
    return std::make_unique<MapRows>(source_, view_, std::move(query));
  }
  bool advance() override { return (row_ = rows_->next()) != nullptr; }

  void write_row(JsonWriter& json) override {
    auto& out = json.next_value();
    put_json_string(out += R"("id":)", row_->id);
    out.append(R"(,"key":)").append(row_->key.text()).append(R"(,"value":)").append(row_->value.text());
    if (!query_.include_docs) return;
    const auto document = document_of_row();
    put_doc(json, document ? &*document : nullptr);
  }

  /// A value with `_id` or `_rev` links to that document or revision.
  std::optional<Document> document_of_row() {
    const auto linked_id = row_->value["_id"];
    const auto linked_revision = row_->value["_rev"];
    if (linked_id && !linked_id.is_string()) return std::nullopt;
    const auto id = linked_id ? linked_id.as_string() : std::string(row_->id);
    if (linked_revision.is_string()) return source_.document_at(id, linked_revision.as_string());
    if (id != row_->id) return source_.document(id);
    auto document = rows_->document();
    return document && !document->deleted ? std::move(document) : std::nullopt;
  }

  View view_;
  std::unique_ptr<RowStream> rows_;
  const Row* row_ = nullptr;
};

class ReducedRows final : public RowsResult {
 public:
  ReducedRows(QuerySource& source, View view, ViewQuery query)
      : RowsResult(source, std::move(query)), view_(std::move(view)) {
    auto reply = source.groups(as_only_read(view_.scan_for(query_), false), query_.group_level, view_.collation);
    set_head(std::nullopt, std::nullopt, reply.stale_at);
    groups_ = std::move(reply.groups);
  }

 private:
  std::unique_ptr<RowsResult> reopen(ViewQuery query) const override {
    return std::make_unique<ReducedRows>(source_, view_, std::move(query));
  }
  bool advance() override { return (group_ = groups_->next()) != nullptr; }

  void write_row(JsonWriter& json) override {
    json.key("key").raw(group_->key);
    const auto* reducer = view_.index->reducer();
    const auto value =
        reducer != nullptr ? reducer->finish(group_->summary.reduction) : std::to_string(group_->summary.count);
    if (is_reduce_overflow(value)) {
      for (const auto& member : JsonView(value).members()) json.raw(member.text());
    } else {
      json.key("value").raw(value);
    }
  }

  View view_;
  std::unique_ptr<GroupStream> groups_;
  const Group* group_ = nullptr;
};

}  // namespace

std::unique_ptr<ResultWriter> open_all_docs(QuerySource& source, const KeyRange& within, ViewQuery query) {
  query.reduce.reset();
  query.check_and_choose_reduce(false);
  if (query.keys) return std::make_unique<ListedDocuments>(source, within, std::move(query));
  return std::make_unique<DocumentRange>(source, within, std::move(query));
}

std::unique_ptr<ResultWriter> open_local_docs(QuerySource& source, ViewQuery query) {
  return std::make_unique<LocalDocuments>(source, std::move(query));
}

std::unique_ptr<ResultWriter> open_conflicted(QuerySource& source, ViewQuery query) {
  if (query.keys) throw Error::query_parse("`keys` is not supported here. Use `start_key` and `end_key`.");
  return std::make_unique<ConflictedDocuments>(source, std::move(query));
}

std::unique_ptr<ResultWriter> open_view(QuerySource& source, const DesignDocument& design, const NamedIndex& view,
                                        ViewQuery query) {
  if (design.options.partitioned != source.is_by_partition()) {
    throw Error::query_parse(source.is_by_partition() ? "`partition` parameter is not supported in this design doc"
                                                      : "`partition` parameter is mandatory for queries to this view.");
  }
  const bool reduces = query.check_and_choose_reduce(static_cast<bool>(JsonView(view.source)["reduce"]));
  View read{view.definition, view.collation};
  if (reduces) return std::make_unique<ReducedRows>(source, std::move(read), std::move(query));
  return std::make_unique<MapRows>(source, std::move(read), std::move(query));
}

}  // namespace sectional
