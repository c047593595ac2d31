#include <map>

#include "base/json/misspelled_members.hpp"
#include "http/api/common/attachment_data.hpp"
#include "http/api/common/query_response.hpp"
#include "http/api/documents/revision_json.hpp"
#include "http/message/errors.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"

namespace sectional::handlers {
namespace {

/// What one element of `docs` asked for, and what was found: some revisions, or an error.
struct Entry {
  JsonView id;
  JsonView revision;
  ReadOptions options;
  std::vector<FoundRevision> found;
  std::optional<Error> error;

  void put_error(JsonWriter& json) const {
    json.begin_object().member("id", id).key("rev");
    revision || error->kind() != ErrorKind::not_found ? json.value(revision) : json.value("undefined");
    put_error_members(json, *error);
    json.end_object();
  }
};

constexpr std::size_t kMostBriefEntries = 50;

using Place = JsonItems<JsonView>::Iterator;

std::optional<Revision> revision_in(JsonView text) {
  return text.is_string() ? Revision::try_parse(text.as_string()) : std::nullopt;
}

/// Prefetches the leaves that consecutive entries ask for in one document, as a replicator's entries do. Read one at a
/// time, each of n conflicts would decode a revision tree of n leaves.
class LeafPrefetcher {
 public:
  explicit LeafPrefetcher(Place first) : place_(first) {}

  /// Call for every entry, in order.
  void move_to(Place place) {
    place_ = place;
    if (entries_covered_ > 0 && --entries_covered_ == 0) leaves_.clear();
  }

  /// The leaf that the current entry names, if it was prefetched as part of a run.
  std::optional<FoundRevision> take(QuerySource& source, const RevisionsRequest& wanted) {
    if (entries_covered_ == 0) read(source, wanted);
    auto leaf = leaves_.extract(wanted.revisions.front());
    return leaf ? std::optional(std::move(leaf.mapped())) : std::nullopt;
  }

 private:
  static constexpr std::uint64_t kMostBytes = 4 << 20;
  static constexpr std::uint64_t kAncestorBytes = 80;

  void read(QuerySource& source, const RevisionsRequest& wanted) {
    const auto is_in_run = [&](Place place) {
      return place != JsonItems<JsonView>::End() && (*place)["id"].equals(wanted.id);
    };
    if (auto second = place_; !is_in_run(++second)) return;
    auto& shard = source.shard_of(wanted.id);
    RevisionsRequest run{wanted.id, RevisionsRequest::Select::listed, {}, false, true, wanted.with_availability};
    const auto tree = shard.revisions(run, source.budget()).tree;
    std::uint64_t bytes = 0;
    for (auto place = place_; bytes < kMostBytes && is_in_run(place); ++place, ++entries_covered_) {
      source.budget().spend();
      const auto revision = revision_in((*place)["rev"]);
      const auto* node = revision ? tree.find(*revision) : nullptr;
      if (node == nullptr || !node->leaf) continue;
      bytes += node->size + kAncestorBytes * std::min<std::uint64_t>(revision->generation, tree.nodes().size());
      run.revisions.push_back(*revision);
    }
    for (auto& found : shard.revisions(run, source.budget()).found) {
      auto revision = found.document.revision;
      leaves_.emplace(std::move(revision), std::move(found));
    }
  }

  Place place_;
  /// How many entries the prefetch still covers, including the current one.
  std::size_t entries_covered_ = 0;
  std::map<Revision, FoundRevision> leaves_;
};

std::optional<Error> find_revisions(QuerySource& source, const Author& author, Entry& entry, LeafPrefetcher& ahead) {
  if (!entry.id) return Error::bad_request("document id missed");
  if (!entry.id.is_string()) return Error::illegal_id("illegal_docid", "Document id must be a string");
  auto wanted = entry.options.request_for(entry.id.as_string());
  if (!author.reaches(wanted.id)) return out_of_reach();
  if (source.scope() && !source.scope()->contains(wanted.id)) return Error::not_found("missing");
  if (auto error = document_id_error(wanted.id, source.database().partitioned())) return error;
  wanted.select = entry.revision ? RevisionsRequest::Select::listed : RevisionsRequest::Select::leaves;
  if (entry.revision) {
    auto parsed = revision_in(entry.revision);
    if (!parsed) return Error::bad_request("Invalid rev format");
    wanted.revisions.push_back(std::move(*parsed));
    if (auto leaf = ahead.take(source, wanted)) {
      entry.found.push_back(std::move(*leaf));
      return std::nullopt;
    }
  }
  entry.found = source.shard_of(wanted.id).revisions(wanted, source.budget()).found;
  if (entry.found.empty()) return Error::not_found("missing");
  return std::nullopt;
}

Entry read_entry(QuerySource& source, const Author& author, JsonView asked, const ReadOptions& options,
                 LeafPrefetcher& ahead) {
  source.budget().spend();
  Entry entry{asked["id"], asked["rev"], options};
  for (const auto known : asked["atts_since"].elements()) {
    auto parsed = revision_in(known);
    if (parsed) entry.options.atts_since.push_back(std::move(*parsed));
    entry.options.attachments = true;
  }
  entry.error = find_revisions(source, author, entry, ahead);
  return entry;
}

void put_json_entry(std::string& out, Entry entry) {
  JsonWriter json(out);
  json.begin_object().member("id", entry.id).key("docs").begin_array();
  if (entry.error) {
    entry.put_error(json.begin_object().key("error"));
    json.end_object();
  }
  for (auto& found : entry.found) {
    put_revision_json(json.begin_object().key("ok"), std::move(found), entry.options);
    json.end_object();
  }
  json.end_array().end_object();
}

void put_parts(std::string& out, Entry entry, MultipartWriter& multipart) {
  if (entry.error) {
    multipart.begin_part(out, kErrorPartHeaders);
    JsonWriter json(out);
    entry.put_error(json);
  }
  for (auto& found : entry.found) {
    std::string headers;
    if (has_attachments(found.document.body)) {
      put_header(headers, "X-Doc-Id", found.document.id);
      put_header(headers, "X-Rev-Id", found.document.revision.text());
    }
    put_revision_part(out, multipart, std::move(found), entry.options, std::move(headers));
  }
}

/// Writes the `_bulk_get` response: JSON, or given a writer a multipart body with a part for each revision.
/// A faulty entry gets its own error, and does not fail the request.
class BulkRevisions final : public ResultWriter {
 public:
  BulkRevisions(Request& request, QuerySource& source, JsonView entries, ReadOptions options,
                std::optional<MultipartWriter> multipart)
      : request_(request),
        source_(source),
        entries_(entries.elements()),
        next_(entries_.begin()),
        options_(std::move(options)),
        multipart_(std::move(multipart)) {
    // An earlier try may have been given up.
    for (auto& [key, share] : request.named) share.bytes_out = 0;
  }

  bool write_next(std::string& out) override {
    const bool first = !std::exchange(started_, true);
    const bool done = next_ == entries_.end();
    if (!multipart_) {
      if (first) out += R"({"results":[)";
      out += done ? "]}" : first ? "" : ",";
      if (!done) put_json_entry(out, read_next());
    } else if (!done) {
      // CouchDB has a line break before the first boundary, and after the last.
      if (first) out += "\r\n";
      put_parts(out, read_next(), *multipart_);
    } else if (!first) {
      multipart_->finish(out);
      out += "\r\n";
    }
    return !done;
  }

 private:
  Entry read_next() {
    ahead_.move_to(next_);
    const auto asked = *next_;
    ++next_;
    auto entry = read_entry(source_, request_.author, asked, options_, ahead_);
    const auto partition = !request_.scope ? PartitionKey::of_document(entry.id.string_or("")) : Scope();
    if (const auto share = partition ? request_.named.find(partition->text()) : request_.named.end();
        share != request_.named.end()) {
      for (const auto& found : entry.found)
        share->second.bytes_out += found.document.id.size() + found.document.body.size();
    }
    return entry;
  }

  Request& request_;
  QuerySource& source_;
  JsonItems<JsonView> entries_;
  Place next_;
  LeafPrefetcher ahead_{next_};
  ReadOptions options_;
  std::optional<MultipartWriter> multipart_;
  bool started_ = false;
};

/// The writer of the multipart type to respond with, or nothing for JSON. A client that accepts JSON always gets JSON.
std::optional<MultipartWriter> multipart_for(const RequestHead& head) {
  const auto accepts = [&](std::string_view type) { return head.header_has("accept", type); };
  if (accepts("application/json") || accepts("application/*") || accepts("*/*")) return std::nullopt;
  if (accepts("multipart/mixed") || accepts("multipart/*")) return MultipartWriter("multipart/mixed");
  if (accepts("multipart/related")) return MultipartWriter("multipart/related");
  return std::nullopt;
}

}  // namespace

Task<Response> bulk_get(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto multipart = multipart_for(request.head);
  auto options = ReadOptions::parse(request.options(), request.token_form());
  options.attachments = options.attachments || multipart;
  if (request.database->partitioned()) {
    for (const auto entry : body["docs"].elements()) request.name_in_batch(entry["id"].string_or(""));
  }
  const OpenQuery open = [&](QuerySource& source) {
    source.budget().spend_bytes(body.text().size());
    check_body_options(request, bulk_get, body);
    const auto entries = body["docs"];
    if (!entries.is_array()) throw Error::bad_request("Missing JSON list of 'docs'.");
    // A try on the network thread would be given up midway, and its reads done again.
    if (entries.size() > kMostBriefEntries) source.budget().require_blocking();
    for (const auto entry : entries.elements()) {
      source.budget().spend_bytes(entry.text().size());
      // An entry without `id` gets an error of its own.
      if (entry["id"]) refuse_misspelled_members("member", entry, {"id", "rev", "atts_since"});
    }
    return with_attachment_data(source, std::make_unique<BulkRevisions>(request, source, entries, options, multipart));
  };
  const std::string_view ending = multipart ? "" : "\n";
  auto response = co_await respond_with_query(request, open, ending);
  if (multipart) response.content_type = multipart->content_type();
  co_return response;
}

}  // namespace sectional::handlers
