#pragma once

#include "cluster/proto/directory.pb.h"
#include "cluster/proto/mapping.hpp"
#include "cluster/replica/payload.hpp"
#include "cluster/replica/shard_config.hpp"
#include "model/routing.hpp"
#include "storage/shard/mutation.hpp"

// The mappings that log entries, etcd's records and the requests between nodes have in common.

namespace sectional::proto {

template <>
struct Mapping<PartitionKey> {
  static const std::string& unwrap(const PartitionKey& key) { return key.text(); }
  static PartitionKey wrap(const std::string& text) { return PartitionKey::parse(text); }
};

PROTO_STRUCT(HashRange, HashRange, first, last);
PROTO_STRUCT(cluster::ReplicaId, ReplicaId, node, since);
PROTO_STRUCT(cluster::Member, Member, node, session);

PROTO_STRUCT(cluster::WriteId, WriteId, sender, number);
PROTO_STRUCT(Revision, Revision, generation, hash);
PROTO_STRUCT(RevisionPath, RevisionPath, generation, hashes);
PROTO_STRUCT(RevisionBody, RevisionBody, deleted, json);
PROTO_STRUCT(LocalRecord, LocalRecord, version, body, written);
PROTO_STRUCT(Blob, Blob, name, length);
PROTO_STRUCT(NewBlob, NewBlob, digest, blob, tail);

PROTO_STRUCT(RevisionMutation, RevisionMutation, id, path, deleted, body, sequence, revs_limit, blobs, in_batch, time,
             drops_old_body);
PROTO_STRUCT(PurgeMutation, PurgeMutation, id, leaf, sequence, sweeps_later);
PROTO_STRUCT(LocalMutation, LocalMutation, owner, id, record);
PROTO_STRUCT(UploadChunk, UploadChunk, blob_name, number, bytes, uploader);
PROTO_STRUCT(AbandonUpload, AbandonUpload, blob_name);
PROTO_STRUCT(SweepDocument, SweepDocument, id);
PROTO_STRUCT(AddBlob, AddBlob, id, blob);
PROTO_STRUCT(AddOldBody, AddOldBody, id, revision, body);
PROTO_STRUCT(MarkForSweep, MarkForSweep, id);
PROTO_STRUCT(CountPurges, CountPurges, partition, hash, purges, last_sequence, erased_through);
PROTO_STRUCT(EraseDocument, EraseDocument, id, sequence, sweeps_later);
PROTO_STRUCT(StemDocument, StemDocument, id, revs_limit);
PROTO_STRUCT(KeptAnswer, KeptAnswer, time, hash, request, answer);
PROTO_STRUCT(KeepAnswer, KeepAnswer, owner, key, kept);
PROTO_STRUCT(ForgetAnswer, ForgetAnswer, owner, key, hash, time);
PROTO_STRUCT(PartitionUsage, PartitionUsage, requests, reads, writes, queries, rows_examined, bytes_in, bytes_out);
PROTO_STRUCT(CountUsage, CountUsage, owner, usage, is_total);
PROTO_STRUCT(ForgetUsage, ForgetUsage, owner);
PROTO_STRUCT(PurgeRecord, PurgeRecord, id, purged_at, revision);
PROTO_VARIANT(Mutation, revision, purge, local, upload_chunk, abandon_upload, sweep_document, discard_history, add_blob,
              add_old_body, mark_for_sweep, count_purges, stem_document, erase_document, keep_answer, forget_answer,
              count_usage, forget_usage, purge_record);

}  // namespace sectional::proto
