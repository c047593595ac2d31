#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/ids.hpp"
#include "storage/engine/reader.hpp"

// The bytes of attachments, in the attachments family. A blob never changes, and belongs to one document.
//
//     shard 'b' sized(id) digest    a `Blob`: its sized name and varint length
//     shard 'c' name fixed64(n)     chunk n of a blob
//     shard 'u' name                marks a blob whose upload has not ended in a revision: its varint uploader, if any
//     shard 'g' id                  marks a document that may have blobs which no leaf uses

namespace sectional {

/// Every chunk but a blob's last has this size. It is a multiple of 3, so chunks can be Base64-encoded one at a time.
inline constexpr std::size_t kChunkBytes = 255 * 1024;

inline constexpr std::size_t kBlobNameBytes = 16;

/// Makes a name from the document's routing hash as four bytes, so that a chunk can be routed, and then random bytes.
std::string new_blob_name(std::uint32_t hash);
std::uint32_t hash_in_blob_name(std::string_view name);

struct Blob {
  std::string name;
  std::uint64_t length = 0;

  static Blob decode(std::string_view stored);
  std::uint64_t chunks() const { return (length + kChunkBytes - 1) / kChunkBytes; }
};

/// A blob that a new revision adds to its document.
struct NewBlob {
  std::string digest;
  Blob blob;
  /// The blob's last bytes. Those before them are whole chunks that were uploaded beforehand.
  std::string tail;
};

/// Reads and writes one shard's blobs. It writes to one batch, and only `find` and the methods of uploads see
/// those writes before they commit.
class BlobStore {
 public:
  enum Part : char { kBlobs = 'b', kChunks = 'c', kUploads = 'u', kMarks = 'g' };

  BlobStore(Reader& reader, ShardId shard);

  std::optional<Blob> find(std::string_view id, std::string_view digest);
  /// Throws `not_found` if the blob has been erased.
  std::string chunk(const Blob& blob, std::uint64_t number);

  void upload_chunk(Batch& batch, std::string_view name, std::uint64_t number, std::string_view bytes,
                    std::uint64_t uploader);
  bool is_uploading(std::string_view name);
  /// The uploader of each unfinished upload that has one, by the blob's name.
  std::map<std::string, std::uint64_t> uploaders();
  /// Erases the chunks of an unfinished upload. It does nothing if a revision has claimed the blob.
  void abandon_upload(Batch& batch, std::string_view name);
  /// Call it only at startup, when no upload is in progress.
  void abandon_all_uploads(Batch& batch);
  /// Adds a blob to a document, and replaces the document's blob of the same digest if there is one.
  void add(Batch& batch, std::string_view id, const NewBlob& added);

  void mark_for_sweep(Batch& batch, std::string_view id) const;
  /// The ids of at most `limit` documents that are marked for a sweep, starting at `from`.
  std::vector<std::string> marked_for_sweep(const std::string& from, std::size_t limit);
  /// Erases the document's blobs whose digests are not in use, and its mark.
  void sweep(Batch& batch, std::string_view id, const std::function<bool(std::string_view)>& in_use);

  std::string key(Part part, std::string_view rest = {}) const;

 private:
  void erase_chunks(Batch& batch, const Blob& blob) const;
  std::string blobs_of(std::string_view id) const;
  std::string chunk_key(std::string_view name, std::uint64_t number) const;

  Reader& reader_;
  std::string prefix_;
  /// The blobs that the batch adds, by key.
  std::map<std::string, Blob> added_;
  /// For each upload that the batch begins or finishes, by blob name: whether it is still unfinished.
  std::map<std::string, bool, std::less<>> uploads_;
};

}  // namespace sectional
