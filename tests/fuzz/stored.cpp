// What comes from the disk: records, mutations, and a backup's frames and manifest.

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "cli/backup/manifest.hpp"
#include "model/routing.hpp"
#include "query/index/summary_node.hpp"
#include "query/index/view_row.hpp"
#include "query/search/index/row_summary.hpp"
#include "query/search/index/rows.hpp"
#include "server/backup/backup_frames.hpp"
#include "server/backup/restoration.hpp"
#include "storage/shard/mutation_codec.hpp"
#include "tests/fuzz/target.hpp"

namespace sectional::fuzz {
namespace {

constexpr std::string_view kBody =
    R"({"_attachments":{"f":{"content_type":"a/b","revpos":1,"digest":"md5-x","length":3,"stub":true}},"n":1})";

/// Whatever is read is written in a form that reads back the same.
template <class Record>
Record round_trip(std::string_view stored) {
  auto record = Record::decode(stored);
  const auto encoded = record.encode();
  require(reread([&] { return Record::decode(encoded).encode(); }) == encoded);
  return record;
}

void document_records(std::string_view stored) {
  const auto record = DocumentRecord::decode(stored);
  for (const auto* leaf : record.tree.leaves()) require(!record.tree.path_to(*leaf).empty());
  require(inline_body(stored).value_or("") == record.body);
  const auto encoded = record.encode();
  require(reread([&] { return decode_head("id", encoded); }).revision == record.tree.winner().revision);
  require(DocumentRecord::decode(encoded).encode() == encoded);
}

/// The first byte picks the kind.
void other_records(std::string_view input) {
  ByteReader reader(input);
  const auto kind = reader.byte();
  auto stored = reader.rest();
  std::vector<std::uint32_t> positions;
  std::vector<search::DocumentValue> values;
  if (kind == 'b') round_trip<RevisionBody>(stored);
  if (kind == 'c') round_trip<Counters>(stored);
  if (const auto difference = kind == 'h' ? BodyDifference::decode(stored) : std::nullopt)
    difference->applied_to(kBody);
  if (kind == 'i') round_trip<KeptAnswer>(stored);
  if (kind == 'l') round_trip<LocalRecord>(stored);
  if (kind == 's') round_trip<SummaryNode>(stored);
  if (kind == 'f') search::RowSummary().add(stored);
  if (kind == 'p') search::Posting::decode(stored).read_positions(positions);
  if (kind == 'd') search::DocumentValue::decode_all(stored, values);
  if (kind == 'v') ViewRow::decode(stored);
  while (kind == 't' && !stored.empty()) CountDelta::take(stored);
}

void mutations(std::string_view input) {
  const auto encoded = encode_mutation(decode_mutation(input));
  require(reread([&] { return encode_mutation(decode_mutation(encoded)); }) == encoded);
}

void backup_frames(std::string_view input) {
  FrameCutter at_once;
  const auto frames = at_once.take(input);
  FrameCutter in_pieces;
  std::string joined;
  for (std::size_t at = 0; at < input.size(); at += 5) joined += in_pieces.take(input.substr(at, 5));
  require(joined == frames && in_pieces.ended_well() == at_once.ended_well());
  require(!at_once.ended_well() || frames == input);
  for (ByteReader reader(frames); !reader.done();) reread([&] { return reader.bytes(reader.fixed64()); });
  auto budget = Budget::unlimited();
  // What a restore accepts can be stored, and read again.
  for (const auto& edit : Restoration::parse(frames, true, 256, budget).documents) {
    reread([&] {
      DocumentRecord record{1, {}, edit.body};
      record.tree.merge(edit.revisions, edit.deleted, counted_size(edit.deleted, edit.body));
      return checked_json(document_json(decode_head(edit.id, record.encode())));
    });
  }
}

/// A whole manifest, or what its checksum covers, which then gets a valid one.
void backup_manifests(std::string_view input) {
  auto text = std::string(input);
  if (!input.starts_with(R"({"format")")) {
    const auto backup = checked_json(input);
    text = R"({"format":1,"sha256":")" + to_hex(sha256({backup})) + R"(","backup":)" + backup + "}";
  }
  const auto manifest = Manifest::parse(text);
  require(reread([&] { return Manifest::parse(manifest.text()); }).text() == manifest.text());
  for (const auto& file : manifest.files) require(file.name().find('/') == std::string::npos);
}

std::vector<std::string> document_seeds() {
  DocumentRecord record{5, {}, std::string(kBody)};
  record.tree.merge({1, {"ab"}}, false, 1);
  const auto alone = record.encode();
  record.tree.merge({3, {"cd", "x", "ab"}}, false, 2);
  record.tree.merge({2, {"ef", "ab"}}, true, 0);
  return {alone, record.encode()};
}

std::vector<std::string> record_seeds() {
  std::string deltas = "t";
  CountDelta{"id", true}.append_to(deltas);
  std::string values = "d";
  search::DocumentValue{search::DocumentValue::Kind::text, "field", "text"}.append_to(values);
  const std::vector<std::uint32_t> positions{1, 5};
  return {"b" + RevisionBody{true, "{}"}.encode(),
          "c" + Counters{1, 2, 3, 4, 5, 6, 7, {1, 1, 1}}.encode(),
          "l" + LocalRecord{3, "{}"}.encode(),
          "s" + SummaryNode{1, 4, {{"a", 30, "1", 2}, {"b", 40, "2", 3}}}.encode(),
          "f" + search::RowSummary{2, 9, 1, {{1, 3}, {2, 8}}}.encode(),
          "p" + search::Posting::encode(7, 2, positions),
          "v" + ViewRow{"id", JsonView("[1]"), JsonView("2")}.encode("key").value,
          values,
          deltas};
}

std::vector<std::string> mutation_seeds() {
  const NewBlob blob{"md5-x", {"name", 3}, "abc"};
  const auto partition = PartitionKey::parse("oak");
  return {encode_mutation(RevisionMutation{"oak:1", {2, {"b", "a"}}, false, "{}", 9, 1000, {blob}}),
          encode_mutation(PurgeMutation{"oak:1", {2, "b"}, 10}),
          encode_mutation(LocalMutation{partition, "_local/a", LocalRecord{1, "{}"}}),
          encode_mutation(KeepAnswer{partition, "key", {wall_time(5), 7, "request", "answer"}}),
          encode_mutation(CountUsage{partition, {1, 2, 3, 4, 5, 6, 7}, true}),
          encode_mutation(ForgetAnswer{partition, "key", 7, wall_time(5)}),
          encode_mutation(UploadChunk{"name", 1, "bytes"}),
          encode_mutation(AddBlob{"oak:1", blob}),
          encode_mutation(AddOldBody{"oak:1", {1, "a"}, {false, "{}"}}),
          encode_mutation(CountPurges{partition, 1, 2, 3})};
}

std::vector<std::string> frame_seeds() {
  const NewBlob blob{"md5-x", {new_blob_name(routing_hash("oak")), 3}, "abc"};
  std::vector<std::string> seeds;
  for (const auto& mutation :
       std::vector<Mutation>{RevisionMutation{"oak:1", {2, {"b", "a"}}, false, std::string(kBody)},
                             LocalMutation{PartitionKey::parse("oak"), "_local/a", LocalRecord{1, "{}"}},
                             AddBlob{"oak:1", blob}, MarkForSweep{"oak:1"}}) {
    put_frame(seeds.emplace_back(), encode_mutation(mutation));
    put_frame(seeds.back(), {});
  }
  return seeds;
}

std::vector<std::string> manifest_seeds() {
  const backups::Description description{"db", true, false, 2, 0, "{}", "1000", "1000"};
  const auto text = Manifest{description, "1", {{{0, 9}, 8, "ab"}, {{10, 99}, 8, "cd"}}}.text();
  return {text, std::string(JsonView(checked_json(text))["backup"].text())};
}

}  // namespace

FuzzTargets stored_targets() {
  return {
      {"documents", document_records, document_seeds()},
      {"records", other_records, record_seeds()},
      {"mutations", mutations, mutation_seeds()},
      {"backup-frames", backup_frames, frame_seeds()},
      {"backup-manifest", backup_manifests, manifest_seeds()},
  };
}

}  // namespace sectional::fuzz
