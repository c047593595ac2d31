#include "server/backup/restoration.hpp"

#include "base/bytes.hpp"
#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "model/attachment.hpp"
#include "model/routing.hpp"
#include "storage/shard/mutation_codec.hpp"

namespace sectional {
namespace {

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Error::bad_request(otherwise);
}

class Checker {
 public:
  Checker(Restoration& restoration, bool partitioned, std::size_t max_depth)
      : restoration_(restoration), partitioned_(partitioned), max_depth_(max_depth) {}

  void add(Mutation mutation) {
    std::visit([this](auto& alternative) { take(std::move(alternative)); }, mutation);
  }

 private:
  void check_id(const std::string& id, bool is_local) const {
    if (auto error = document_id_error(id, partitioned_)) throw *error;
    expect(is_local_id(id) == is_local, "The id " + excerpt(id) + " is of the wrong kind.");
  }

  std::string checked_body(const std::string& body) const {
    auto checked = DocumentInput::parse(JsonView(parse_json(body, max_depth_))).body;
    for (const auto& [name, stub] : attachments_member(checked).members()) {
      expect(stub["content_type"].is_string() && stub["digest"].is_string() && stub["revpos"].as_integer() >= 0 &&
                 stub["length"].as_integer() >= 0 && stub["stub"].is_true(),
             "An attachment's stub is incomplete.");
    }
    return checked;
  }

  void take(RevisionMutation leaf) {
    check_id(leaf.id, false);
    const auto& path = leaf.path;
    expect(!path.empty() && path.generation >= path.hashes.size(), "A revision's history is longer than its number.");
    for (std::size_t step = 0; step < path.hashes.size(); ++step) {
      const auto text = path.at(step).text();
      expect(is_utf8(text) && Revision::try_parse(text), "A revision is malformed.");
    }
    auto& edits = is_design_id(leaf.id) ? restoration_.designs : restoration_.documents;
    edits.push_back(
        {std::move(leaf.id), std::move(leaf.path), leaf.deleted, checked_body(leaf.body), EditMode::replicated});
  }

  void take(LocalMutation local) {
    check_id(local.id, true);
    expect(partitioned_ || !local.owner, "The database is not partitioned.");
    if (!local.record) throw Error::bad_request("A local document has no body.");
    local.record->body = checked_body(local.record->body);
    restoration_.before.emplace_back(std::move(local));
  }

  void take(KeepAnswer keep) {
    expect(!keep.owner || (partitioned_ && keep.kept.hash == routing_hash(keep.owner->text())),
           "The answer for an idempotency key is misplaced.");
    restoration_.after.emplace_back(std::move(keep));
  }

  void take(CountUsage count) {
    expect(partitioned_ && count.owner && count.is_total, "A partition's usage is misplaced.");
    restoration_.after.emplace_back(std::move(count));
  }

  void take(UploadChunk chunk) {
    expect(chunk.blob_name.size() == kBlobNameBytes && chunk.bytes.size() == kChunkBytes, "A chunk is malformed.");
    restoration_.chunks.emplace_back(std::move(chunk));
  }

  void take(AddBlob added) {
    check_id(added.id, false);
    const auto& [name, length] = added.blob.blob;
    expect(name.size() == kBlobNameBytes &&
               hash_in_blob_name(name) == routing_hash(routing_key(added.id, partitioned_)) &&
               added.blob.tail.size() == length % kChunkBytes,
           "An attachment of " + excerpt(added.id) + " is malformed.");
    restoration_.before.emplace_back(std::move(added));
  }

  void take(MarkForSweep mark) {
    check_id(mark.id, false);
    restoration_.after.emplace_back(std::move(mark));
  }

  template <class Other>
  void take(const Other& /*other*/) {
    throw Error::bad_request("A frame is of a kind that no backup has.");
  }

  Restoration& restoration_;
  const bool partitioned_;
  const std::size_t max_depth_;
};

}  // namespace

Restoration Restoration::parse(std::string_view frames, bool partitioned, std::size_t max_json_depth, Budget& budget) {
  Restoration restoration;
  Checker checker(restoration, partitioned, max_json_depth);
  try {
    for (ByteReader reader(frames); !reader.done();) {
      const auto frame = reader.bytes(reader.fixed64());
      budget.spend_bytes(frame.size());
      if (!frame.empty()) checker.add(decode_mutation(frame));
    }
  } catch (const Error& error) {
    if (error.cause() == ErrorCause::time_limit) throw;
    throw Error::bad_request("These are not frames of a backup that fits this database. " + error.reason());
  }
  return restoration;
}

}  // namespace sectional
