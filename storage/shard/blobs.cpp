#include "storage/shard/blobs.hpp"

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr auto kFamily = Family::attachments;
constexpr std::size_t kHashBytes = 4;

}  // namespace

std::string new_blob_name(std::uint32_t hash) {
  std::string name;
  put_fixed64(name, hash);
  return name.substr(name.size() - kHashBytes) + random_bytes(kBlobNameBytes - kHashBytes);
}

std::uint32_t hash_in_blob_name(std::string_view name) {
  return static_cast<std::uint32_t>(ByteReader(name).fixed64() >> 32);
}

Blob Blob::decode(std::string_view stored) {
  ByteReader reader(stored);
  return {std::string(reader.sized()), reader.varint()};
}

BlobStore::BlobStore(Reader& reader, ShardId shard) : reader_(reader), prefix_(keys::shard(shard)) {}

std::string BlobStore::key(Part part, std::string_view rest) const {
  return (prefix_ + static_cast<char>(part)).append(rest);
}

std::string BlobStore::blobs_of(std::string_view id) const {
  auto prefix = key(kBlobs);
  put_sized(prefix, id);
  return prefix;
}

std::string BlobStore::chunk_key(std::string_view name, std::uint64_t number) const {
  auto chunk = key(kChunks, name);
  put_fixed64(chunk, number);
  return chunk;
}

std::optional<Blob> BlobStore::find(std::string_view id, std::string_view digest) {
  const auto blob_key = blobs_of(id).append(digest);
  if (const auto added = added_.find(blob_key); added != added_.end()) return added->second;
  const auto stored = reader_.get(kFamily, blob_key);
  return stored ? std::optional(Blob::decode(*stored)) : std::nullopt;
}

std::string BlobStore::chunk(const Blob& blob, std::uint64_t number) {
  auto stored = reader_.get(kFamily, chunk_key(blob.name, number));
  if (!stored) throw Error::not_found("The attachment was compacted away while it was being read.");
  return std::move(*stored);
}

void BlobStore::upload_chunk(Batch& batch, std::string_view name, std::uint64_t number, std::string_view bytes,
                             std::uint64_t uploader) {
  if (number > 0 && uploader != 0 && !is_uploading(name)) return;
  // Restoring a backup twice resends blobs that revisions own. Marking those as uploads would get their chunks erased.
  if (number == 0 && !reader_.get(kFamily, chunk_key(name, 0))) {
    std::string mark;
    if (uploader != 0) put_varint(mark, uploader);
    batch.put(kFamily, key(kUploads, name), mark);
    uploads_[std::string(name)] = true;
  }
  batch.put(kFamily, chunk_key(name, number), bytes);
}

bool BlobStore::is_uploading(std::string_view name) {
  const auto in_batch = uploads_.find(name);
  return in_batch != uploads_.end() ? in_batch->second : reader_.get(kFamily, key(kUploads, name)).has_value();
}

std::map<std::string, std::uint64_t> BlobStore::uploaders() {
  std::map<std::string, std::uint64_t> found;
  Cursor uploads(reader_, kFamily, key(kUploads));
  for (uploads.seek(KeyRange::all()); uploads.next();) {
    if (!uploads.value().empty()) found.emplace(uploads.key(), ByteReader(uploads.value()).varint());
  }
  return found;
}

void BlobStore::abandon_upload(Batch& batch, std::string_view name) {
  if (!is_uploading(name)) return;
  uploads_[std::string(name)] = false;
  // Looking for the chunks with a cursor would read them all.
  batch.erase_range(kFamily, KeyRange::with_prefix(key(kChunks, name)));
  batch.erase(kFamily, key(kUploads, name));
}

void BlobStore::abandon_all_uploads(Batch& batch) {
  Cursor uploads(reader_, kFamily, key(kUploads));
  for (uploads.seek(KeyRange::all()); uploads.next();) abandon_upload(batch, uploads.key());
}

void BlobStore::erase_chunks(Batch& batch, const Blob& blob) const {
  for (std::uint64_t number = 0; number < blob.chunks(); ++number) batch.erase(kFamily, chunk_key(blob.name, number));
}

void BlobStore::add(Batch& batch, std::string_view id, const NewBlob& added) {
  const auto& blob = added.blob;
  if (const auto old = find(id, added.digest); old && old->name != blob.name) erase_chunks(batch, *old);
  auto number = (blob.length - added.tail.size()) / kChunkBytes;
  if (number > 0) {
    batch.erase(kFamily, key(kUploads, blob.name));
    uploads_[blob.name] = false;
  }
  for (std::size_t at = 0; at < added.tail.size(); at += kChunkBytes) {
    batch.put(kFamily, chunk_key(blob.name, number++), std::string_view(added.tail).substr(at, kChunkBytes));
  }
  std::string record;
  put_sized(record, blob.name);
  put_varint(record, blob.length);
  batch.put(kFamily, blobs_of(id) + added.digest, record);
  added_[blobs_of(id) + added.digest] = blob;
}

void BlobStore::mark_for_sweep(Batch& batch, std::string_view id) const {
  batch.put(kFamily, key(kMarks, id), "");
}

std::vector<std::string> BlobStore::marked_for_sweep(const std::string& from, std::size_t limit) {
  std::vector<std::string> ids;
  Cursor marks(reader_, kFamily, key(kMarks));
  for (marks.seek({from, {}}); ids.size() < limit && marks.next();) ids.emplace_back(marks.key());
  return ids;
}

void BlobStore::sweep(Batch& batch, std::string_view id, const std::function<bool(std::string_view)>& in_use) {
  Cursor blobs(reader_, kFamily, blobs_of(id));
  for (blobs.seek(KeyRange::all()); blobs.next();) {
    if (in_use(blobs.key())) continue;
    erase_chunks(batch, Blob::decode(blobs.value()));
    batch.erase(kFamily, blobs_of(id).append(blobs.key()));
  }
  batch.erase(kFamily, key(kMarks, id));
}

}  // namespace sectional
