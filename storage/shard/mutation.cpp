#include "storage/shard/mutation.hpp"

#include "model/routing.hpp"

namespace sectional {
namespace {

constexpr std::size_t kOverhead = 256;

}  // namespace

std::uint32_t routing_hash_of(const Mutation& mutation, bool partitioned) {
  return std::visit(
      [partitioned]<class Kind>(const Kind& which) -> std::uint32_t {
        if constexpr (std::is_same_v<Kind, LocalMutation>) {
          return routing_hash(which.owner ? which.owner->text() : which.id);
        } else if constexpr (std::is_same_v<Kind, CountPurges>) {
          return which.partition ? routing_hash(which.partition->text()) : which.hash;
        } else if constexpr (std::is_same_v<Kind, KeepAnswer>) {
          return which.kept.hash;
        } else if constexpr (std::is_same_v<Kind, ForgetAnswer>) {
          return which.hash;
        } else if constexpr (requires { which.owner; }) {
          return routing_hash(which.owner ? which.owner->text() : "");
        } else if constexpr (requires { which.blob_name; }) {
          return hash_in_blob_name(which.blob_name);
        } else if constexpr (requires { which.id; }) {
          return routing_hash(routing_key(which.id, partitioned));
        } else {
          throw std::logic_error("The mutation concerns a whole shard.");
        }
      },
      mutation);
}

Sequence sequence_of(const Mutation& mutation) {
  if (const auto* revision = std::get_if<RevisionMutation>(&mutation)) return revision->sequence;
  if (const auto* purge = std::get_if<PurgeMutation>(&mutation)) return purge->sequence;
  if (const auto* erasure = std::get_if<EraseDocument>(&mutation)) return erasure->sequence;
  return 0;
}

bool is_erasure(const Mutation& mutation) {
  if (const auto* record = std::get_if<PurgeRecord>(&mutation)) return record->revision.empty();
  return std::holds_alternative<SweepDocument>(mutation) || std::holds_alternative<DiscardHistory>(mutation) ||
         std::holds_alternative<StemDocument>(mutation) || std::holds_alternative<AbandonUpload>(mutation) ||
         std::holds_alternative<ForgetAnswer>(mutation) || std::holds_alternative<ForgetUsage>(mutation);
}

std::size_t bytes_of(const Mutation& mutation) {
  auto bytes = kOverhead;
  if (const auto* revision = std::get_if<RevisionMutation>(&mutation)) {
    bytes += revision->id.size() + revision->body.size() + 64 * revision->path.hashes.size();
    for (const auto& blob : revision->blobs) bytes += kOverhead + blob.tail.size();
  }
  if (const auto* local = std::get_if<LocalMutation>(&mutation); local != nullptr && local->record) {
    bytes += local->id.size() + local->record->body.size();
  }
  if (const auto* keep = std::get_if<KeepAnswer>(&mutation)) bytes += keep->kept.answer.size();
  if (const auto* chunk = std::get_if<UploadChunk>(&mutation)) bytes += chunk->bytes.size();
  if (const auto* added = std::get_if<AddBlob>(&mutation)) bytes += added->blob.tail.size();
  if (const auto* old = std::get_if<AddOldBody>(&mutation)) bytes += old->body.json.size();
  return bytes;
}

}  // namespace sectional
