#pragma once

#include "base/json/json_parse.hpp"
#include "cluster/proto/peers.pb.h"
#include "cluster/replica/mappings.hpp"
#include "server/peers/envelope.hpp"

// Pairs each type of the requests and replies between nodes with its message. Only `envelope.cpp` includes this.

namespace sectional::proto {

struct ErrorFields {
  ErrorKind kind{};
  std::string name;
  std::string reason;
  ErrorCause cause{};
};

template <>
struct Mapping<Error> {
  static ErrorFields unwrap(const Error& error) { return {error.kind(), error.name(), error.reason(), error.cause()}; }
  static Error wrap(ErrorFields fields) {
    return Error(fields.kind, std::move(fields.name), fields.reason).because(fields.cause);
  }
};

template <>
struct Mapping<RevisionTree> {
  static const std::vector<RevisionTree::Node>& unwrap(const RevisionTree& tree) { return tree.nodes(); }
  static RevisionTree wrap(std::vector<RevisionTree::Node> nodes) {
    for (const auto& node : nodes) {
      // A parent of an earlier generation also rules out cycles.
      const bool is_sound =
          node.parent == RevisionTree::kNoParent ||
          (node.parent < nodes.size() && nodes[node.parent].revision.generation < node.revision.generation);
      if (!is_sound) throw undecodable("has a malformed revision tree");
    }
    return RevisionTree(std::move(nodes));
  }
};

/// A list cannot have absent elements, so in a list the scope of the whole database is an empty string.
template <>
struct Mapping<Scope> {
  static std::string unwrap(const Scope& scope) { return scope ? scope->text() : ""; }
  static Scope wrap(const std::string& text) { return text.empty() ? Scope() : PartitionKey::parse(text); }
};

/// The sender has held the JSON to its own limit, and no setting allows more than this.
inline constexpr std::size_t kDeepestSentJson = 1010;

struct PatchFields {
  std::string json;
  update::Patch::Format format{};
};

template <>
struct Mapping<update::Patch> {
  static PatchFields unwrap(const update::Patch& patch) { return {patch.json(), patch.format()}; }
  static update::Patch wrap(const PatchFields& fields) {
    return update::Patch::parse(JsonView(parse_json(fields.json, kDeepestSentJson)), fields.format, kDeepestSentJson);
  }
};

template <>
struct Mapping<mango::Selector> {
  static std::string unwrap(const mango::Selector& selector) { return std::string(selector.json()); }
  static mango::Selector wrap(const std::string& json) {
    return mango::Selector::parse(JsonView(parse_json(json, kDeepestSentJson)));
  }
};

struct DurationFields {
  std::int64_t microseconds = 0;
};

template <>
struct Mapping<Clock::duration> {
  static DurationFields unwrap(Clock::duration time) { return {time / std::chrono::microseconds(1)}; }
  static Clock::duration wrap(DurationFields fields) { return std::chrono::microseconds(fields.microseconds); }
};

// The data model.
PROTO_STRUCT(DurationFields, Duration, microseconds);
PROTO_STRUCT(KeyShare, KeyShare, key, amount);
PROTO_STRUCT(RecentTraffic, RecentTraffic, requests, hottest, mean_age, is_saturated);
PROTO_ENUM(Direction, pb, ascending, descending);
PROTO_ENUM(ErrorKind, pb::Error, invalid, unauthorized, forbidden, not_found, method_not_allowed, conflict,
           precondition_failed, too_large, unsupported_media_type, range_not_satisfiable, expectation_failed,
           too_many_requests, head_too_large, internal, not_implemented, unavailable, insufficient_storage,
           unprocessable);
PROTO_ENUM(ErrorCause, pb::Error, unspecified, data_corruption, storage_failure, script_threw, script_process_failed,
           illegal_id, malformed_json, outcome_unknown, source_lost, partition_size_limit, index_limit, row_limit,
           search_hit_limit, time_limit, rate_limit, login_limit, document_size_limit, attachment_size_limit,
           request_memory_limit, request_size_limit, json_depth_limit, shard_limit, connection_limit, queue_limit,
           disk_limit, duplicate_key, stale_validation, aborted);
PROTO_STRUCT(ErrorFields, Error, kind, name, reason, cause);
PROTO_STRUCT(KeyRange, KeyRange, begin, end);
PROTO_STRUCT(Document, Document, id, revision, deleted, body, sequence, conflicts, deleted_conflicts, skipped_bytes);
PROTO_ENUM(LargeBodies, pb::Document, read, skip);
PROTO_STRUCT(RevisionTree::Node, RevisionNode, revision, parent, leaf, deleted, size);
PROTO_ENUM(RevisionsRequest::Select, pb::RevisionsRequest, winner, leaves, listed, losers);
PROTO_STRUCT(RevisionsRequest, RevisionsRequest, id, select, revisions, latest, with_path, with_availability);
PROTO_ENUM(Availability, pb::FoundRevision, available, deleted, missing);
PROTO_STRUCT(FoundRevision, FoundRevision, document, path, availability);
PROTO_STRUCT(RevisionsReply, RevisionsReply, tree, found, missing);
PROTO_STRUCT(PartitionCounts, PartitionCounts, known, live, singletons);
PROTO_STRUCT(Counters, Counters, documents, deleted, external_bytes, active_bytes, last_sequence, purges, last_batch,
             partitions, local_bytes, erased_through, answer_bytes, conflicted);
PROTO_STRUCT(PartitionRow, PartitionRow, key, counters, usage);
PROTO_ENUM(PartitionOrder, pb::PartitionsRequest, key, bytes, documents, requests);
PROTO_STRUCT(PartitionsRequest, PartitionsRequest, order, limit, keys);
PROTO_ENUM(IndexState::Phase, pb::IndexState, mapping, summarising, following);
PROTO_STRUCT(IndexState, IndexState, phase, checkpoint, documents_read, rows, bytes, documents, consistent_at,
             microseconds, resume_at);
PROTO_STRUCT(IndexActivity, IndexActivity, working, started, waiters);
PROTO_STRUCT(IndexStatus, IndexStatus, state, activity, backlog, stale_at, unbuilt_documents);
PROTO_STRUCT(IndexFailures, IndexFailures, documents, sequence, id, error);
PROTO_STRUCT(IndexBehind, IndexBehind, index);
PROTO_STRUCT(ChangesRequest, ChangesRequest, scope, after, through, direction, hashes, with_bodies);
PROTO_STRUCT(Summary, Summary, count, reduction);
PROTO_STRUCT(Group, Group, range, position, key, summary);
PROTO_ENUM(Collation, pb::ReadGroups, unicode, raw);
PROTO_ENUM(SnapshotKind, pb::ReadSnapshot, backup, documents, local_documents, replica, shared_local_documents);
PROTO_ENUM(EditMode, pb::Edit, interactive, replicated, purge, deletion, expiry, erasure);
PROTO_STRUCT(Edit, Edit, id, revisions, deleted, body, mode, blobs, validated_against, unchanged_through, operation,
             returns_document, seen_generation);
PROTO_VARIANT(EditResult, revision, error);
PROTO_ENUM(Atomicity, pb::WriteRequest, each_edit, all_or_nothing);
PROTO_ENUM(update::Patch::Format, pb::Patch, operators, merge);
PROTO_STRUCT(PatchFields, Patch, json, format);
PROTO_ENUM(update::Operation::Kind, pb::Operation, patch, put, overwrite, remove, check, get);
PROTO_STRUCT(update::Operation, Operation, kind, change, condition, upserts, exists);
PROTO_STRUCT(Idempotency, Idempotency, key, request, partition, hash, refusals);
PROTO_STRUCT(EditedVersion, EditedVersion, place, document, parent);
PROTO_STRUCT(WriteRequest, WriteRequest, edits, revs_limit, max_partition_size, is_by_partition_member, local_owner,
             atomicity, expiry_rules, operations, max_document_size, salt, mark, is_rehearsal, idempotency,
             is_by_reader);
PROTO_STRUCT(UserContext, UserContext, name, roles, external);

// Search.
PROTO_STRUCT(search::TermQuery, TermQuery, field, term);
PROTO_STRUCT(search::PhraseWord, PhraseWord, term, position);
PROTO_STRUCT(search::PhraseQuery, PhraseQuery, field, words, slop);
PROTO_STRUCT(search::NumberRange, NumberRange, low, high, include_low, include_high);
PROTO_STRUCT(search::NumberQuery, NumberQuery, field, range);
PROTO_STRUCT(search::TermRangeQuery, TermRangeQuery, field, low, high, include_low, include_high);
PROTO_STRUCT(search::WildcardQuery, WildcardQuery, field, pattern);
PROTO_STRUCT(search::RegexQuery, RegexQuery, field, pattern);
PROTO_STRUCT(search::FuzzyQuery, FuzzyQuery, field, term, max_edits);
PROTO_STRUCT(search::ExistsQuery, ExistsQuery, field);
PROTO_STRUCT(search::FacetQuery, FacetQuery, field, value);
PROTO_STRUCT(search::BooleanQuery, BooleanQuery, must, should, must_not);
PROTO_STRUCT(search::Query, Query, node, boost);
PROTO_STRUCT(search::TermStatistics, TermStatistics, term, documents, field_documents, field_length);
PROTO_STRUCT(search::Matching, Matching, query, statistics, expansion_bytes);
PROTO_ENUM(search::SortField::By, pb::SortField, score, id, number, string, number_or_string, distance);
PROTO_STRUCT(search::SortField, SortField, by, field, descending, missing_first, latitude_field, longitude, latitude,
             in_miles);
PROTO_STRUCT(search::ValueCounts, ValueCounts, field, counts);
PROTO_STRUCT(search::RangeCount, RangeCount, label, range, count);
PROTO_STRUCT(search::RangeCounts, RangeCounts, field, ranges);
PROTO_STRUCT(search::Facets, Facets, counts, ranges);
PROTO_STRUCT(search::GroupRequest, GroupRequest, group_by, order, limit);
PROTO_STRUCT(search::GroupHead, GroupHead, position, key);
PROTO_STRUCT(search::HitRequest, HitRequest, order, after, limit, facets, group_by, group_keys, omits_total);
PROTO_STRUCT(search::HitList, HitList, total, positions);
PROTO_STRUCT(search::HitReply, HitReply, total, lists, facets, examined);
PROTO_STRUCT(search::ContentRequest, ContentRequest, id, stored_fields, document);
PROTO_STRUCT(search::Content, Content, stored_fields, document);
PROTO_VARIANT(decltype(search::Query::node), match_all, term, phrase, number, term_range, wildcard, fuzzy, exists,
              facet, boolean, regex);

// Replication.
PROTO_STRUCT(cluster::EntryId, EntryId, position, epoch);
PROTO_STRUCT(cluster::Entry, Entry, id, payload);
PROTO_STRUCT(cluster::Append, Append, after, entries, committed);
PROTO_STRUCT(cluster::Snapshot, Snapshot, through);
PROTO_STRUCT(cluster::Ack, Ack, position, in_doubt, has_diverged);
PROTO_STRUCT(cluster::LogTail, LogTail, committed, in_doubt);
PROTO_STRUCT(cluster::Message, ReplicaMessage, from, to, epoch, body, session);
PROTO_STRUCT(cluster::Applied, Applied, id, is_partial, commit_time);
PROTO_VARIANT(decltype(cluster::Message::body), append, snapshot, ack, probe, log_tail);

// Reads.
PROTO_STRUCT(Screening, Screening, keys_examined, documents_examined, match);
PROTO_STRUCT(cluster::PageRow, PageRow, range, position, id, key, value, is_fetched, document, screening);
PROTO_STRUCT(cluster::PageMutation, PageMutation, position, mutation);
PROTO_STRUCT(cluster::Page, Page, rows, groups, mutations, stream);
PROTO_STRUCT(cluster::PageSize, PageSize, items, with_documents, most_items);
PROTO_STRUCT(cluster::OpenedStream, OpenedStream, first, total, offset, stale_at, applied);
PROTO_STRUCT(ScanOrigin, ScanOrigin, start_key, end_key, start_id, end_id, keys, inclusive_end, group_level, find);
PROTO_STRUCT(cluster::NamedScan, NamedScan, index, ranges, direction, documents_wanted, screen, collator, origin,
             distinct_within, skip_in_each_shard, large_bodies);
PROTO_STRUCT(cluster::read::Document, ReadDocument, id, large_bodies);
PROTO_STRUCT(cluster::read::LocalDocument, ReadLocalDocument, id, owner);
PROTO_STRUCT(cluster::read::Blob, ReadBlob, id, digest);
PROTO_STRUCT(cluster::read::Chunk, ReadChunk, blob, number);
PROTO_STRUCT(cluster::read::Counters, ReadCounters, scope);
PROTO_STRUCT(cluster::read::Duplicates, ReadDuplicates, source);
PROTO_STRUCT(cluster::read::IndexStatus, ReadIndexStatus, index);
PROTO_STRUCT(cluster::read::Rows, ReadRows, size, scope, scan, min_sequence, count_within, local, conflicted,
             only_counts, purged);
PROTO_STRUCT(cluster::read::IndexFailures, ReadIndexFailures, index);
PROTO_STRUCT(cluster::read::Groups, ReadGroups, size, scope, scan, min_sequence, level, collation);
PROTO_STRUCT(cluster::read::Changes, ReadChanges, size, request);
PROTO_STRUCT(cluster::read::Snapshot, ReadSnapshot, size, kind);
PROTO_STRUCT(cluster::read::Log, ReadLog, size, after);
PROTO_STRUCT(cluster::read::Search, ReadSearch, index, scope, min_sequence, collator);
PROTO_STRUCT(cluster::read::Settle, ReadSettle, through);
PROTO_STRUCT(cluster::read::Inspect, ReadInspect, with_digest);
PROTO_STRUCT(cluster::read::NextPage, ReadNextPage, stream, size);
PROTO_STRUCT(cluster::read::Statistics, ReadStatistics, search, terms);
PROTO_STRUCT(cluster::read::FindGroups, ReadFindGroups, search, matching, request);
PROTO_STRUCT(cluster::read::FindHits, ReadFindHits, search, matching, request);
PROTO_STRUCT(cluster::read::Content, ReadContent, search, request);
PROTO_VARIANT(cluster::read::Any, document, revisions, local_document, blob, chunk, counters, bytes_on_disk, partitions,
              index_status, rows, groups, changes, snapshot, log, log_end, search, settle, hold, inspect, next_page,
              statistics, find_groups, find_hits, content, duplicates, index_failures);

// Requests and replies.
PROTO_STRUCT(cluster::ShardNames, ShardNames, database, uuid, numbers);
PROTO_STRUCT(cluster::SessionUse, SessionUse, owner, id, is_open, is_needed);
PROTO_STRUCT(cluster::Ticket, Ticket, sender, number);
PROTO_STRUCT(cluster::Read, Read, shards, session, milliseconds, operation, ticket);
PROTO_ENUM(cluster::WriteKind, pb::Write, edits, mutations, fill, drain);
PROTO_STRUCT(cluster::Write, Write, shards, kind, request, changes, after, id, settled_below, in_doubt_since);
PROTO_STRUCT(WriteAnswer, WriteAnswer, results, last, versions, ids, is_repeat);
PROTO_STRUCT(cluster::AwaitIndex, AwaitIndex, shards, index, sequence);
PROTO_STRUCT(ChangeSummary, ChangeSummary, scopes, id_hashes);
PROTO_STRUCT(cluster::CommitNotice, CommitNotice, number, database, changes);
PROTO_STRUCT(cluster::EtcdValue, EtcdValue, value, revision, version);
PROTO_STRUCT(cluster::Vouch, Vouch, asker, revision, loans);
PROTO_STRUCT(cluster::Vouch::Answer, VouchAnswer, is_given, missed);
PROTO_STRUCT(cluster::Poll, Poll, run, after);
PROTO_STRUCT(cluster::News, News, from, run, through, notices, has_gap);
PROTO_STRUCT(cluster::ForwardedRequest, ForwardedRequest, method, target, headers, body, user, address, secure, ticket);
PROTO_STRUCT(cluster::OfferDesigns, OfferDesigns, database, bodies);
PROTO_STRUCT(cluster::AskDesigns, AskDesigns, database, digest);
PROTO_STRUCT(cluster::AskTraffic, AskTraffic, database);
PROTO_STRUCT(cluster::AskRate, AskRate, database, wanted);
PROTO_STRUCT(cluster::AskRate::Answer, RateGrants, granted);
PROTO_STRUCT(cluster::FlushUsage, FlushUsage, database, scope);
PROTO_STRUCT(cluster::DropAccounts, DropAccounts, database);
PROTO_STRUCT(cluster::ForwardedResponse, ForwardedResponse, status, content_type, headers, body);
PROTO_STRUCT(cluster::ToReplica, ToReplica, shards, message);
PROTO_STRUCT(cluster::EndSession, EndSession, id);
PROTO_STRUCT(cluster::Cancel, Cancel, ticket);
PROTO_STRUCT(cluster::EndHold, EndHold, shards);
PROTO_VARIANT(cluster::Request, read, write, await_index, poll, sync, forwarded, to_replica, end_session, end_hold,
              traffic, designs, offer_designs, vouch, news, drop_accounts, rate, flush_usage, cancel);
PROTO_STRUCT(cluster::Envelope, Envelope, to, revision, request);
PROTO_STRUCT(cluster::ReplicaState, ReplicaState, position, digest, commit_time);
PROTO_VARIANT(cluster::Answer, done, flag, number, chunk, document, revisions, local_document, blob, counters,
              partitions, index_status, opened, page, replica_state, statistics, group_heads, hits, content, write,
              news, forwarded, traffic, designs, vouch, index_failures, rate);
PROTO_STRUCT(cluster::Refusal, Refusal, reason, is_unreachable);
PROTO_VARIANT(cluster::Reply::Outcome, answer, error, index_behind, refusal, lost);
PROTO_STRUCT(cluster::Reply, Reply, outcome, holds_session, has_batches);

}  // namespace sectional::proto
