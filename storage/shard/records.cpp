#include "storage/shard/records.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "model/attachment.hpp"

namespace sectional {
namespace {

using Node = RevisionTree::Node;

constexpr std::uint8_t kDeleted = 1;
constexpr std::uint8_t kOtherLeaves = 2;
constexpr std::uint8_t kHasAncestry = 4;
constexpr std::uint8_t kBodyApart = 8;
constexpr std::uint8_t kLeaf = 2;
constexpr std::uint8_t kDifference = 2;
constexpr char kHoldsLeaf = '\xFF';

void put_revision(std::string& out, const Revision& revision) {
  put_varint(out, revision.generation);
  const auto packed = from_hex(revision.hash);
  const auto& bytes = packed ? *packed : revision.hash;
  put_varint(out, bytes.size() * 2 + (packed ? 1 : 0));
  out += bytes;
}

void put_time(std::string& out, WallTime time) {
  put_varint(out, static_cast<std::uint64_t>(time.time_since_epoch().count()));
}

Revision read_revision(ByteReader& reader) {
  const auto generation = reader.varint();
  const auto header = reader.varint();
  const auto bytes = reader.bytes(header / 2);
  return {generation, header % 2 == 1 ? to_hex(bytes) : std::string(bytes)};
}

void skip_revision(ByteReader& reader) {
  reader.varint();
  reader.bytes(reader.varint() / 2);
}

Ancestry read_ancestry(ByteReader& reader, std::uint8_t flags) {
  if ((flags & kHasAncestry) == 0) return {};
  return {reader.varint(), reader.varint(), reader.varint(), reader.varint(), reader.varint(), reader.varint()};
}

}  // namespace

void put_revision_tree(std::string& out, const RevisionTree& tree) {
  for (const auto& node : tree.nodes()) {
    out += static_cast<char>((node.deleted ? kDeleted : 0) | (node.leaf ? kLeaf : 0));
    put_varint(out, static_cast<std::uint32_t>(node.parent + 1));
    put_revision(out, node.revision);
    if (node.leaf) put_varint(out, node.size);
  }
}

RevisionTree decode_revision_tree(std::string_view stored) {
  std::vector<Node> nodes;
  for (ByteReader reader(stored); !reader.done();) {
    auto& node = nodes.emplace_back();
    const auto flags = reader.byte();
    node.deleted = (flags & kDeleted) != 0;
    node.leaf = (flags & kLeaf) != 0;
    node.parent = static_cast<std::uint32_t>(reader.varint() - 1);
    node.revision = read_revision(reader);
    if (node.leaf) node.size = reader.varint();
  }
  const auto well_placed = [&](const Node& node) {
    return node.parent == RevisionTree::kNoParent ||
           (node.parent < nodes.size() && nodes[node.parent].revision.generation + 1 == node.revision.generation);
  };
  if (!std::ranges::all_of(nodes, well_placed) || !std::ranges::any_of(nodes, &Node::leaf)) {
    throw Error::corrupt("A stored revision tree is malformed.");
  }
  return RevisionTree(std::move(nodes));
}

DocumentRecord DocumentRecord::decode(std::string_view stored) {
  ByteReader reader(stored);
  const auto flags = reader.byte();
  const bool deleted = (flags & kDeleted) != 0;
  DocumentRecord record;
  record.sequence = reader.varint();
  auto revision = read_revision(reader);
  (flags & kBodyApart) != 0 ? void(record.bytes_apart = reader.varint()) : void(record.body = reader.sized());
  record.ancestry = read_ancestry(reader, flags);
  if (reader.done()) {
    record.tree.merge(RevisionPath::of(std::move(revision)), deleted, counted_size(deleted, record.body));
  } else {
    record.tree = decode_revision_tree(reader.rest());
  }
  return record;
}

std::string DocumentRecord::encode() const {
  const auto& winner = tree.winner();
  const auto& nodes = tree.nodes();
  const bool other_leaves = std::ranges::count_if(nodes, &Node::leaf) > 1;
  std::string out;
  out.reserve(body.size() + 24 * (nodes.size() + 1));
  out += static_cast<char>((winner.deleted ? kDeleted : 0) | (other_leaves ? kOtherLeaves : 0) |
                           (ancestry.segments > 0 ? kHasAncestry : 0) | (bytes_apart > 0 ? kBodyApart : 0));
  put_varint(out, sequence);
  put_revision(out, winner.revision);
  bytes_apart > 0 ? put_varint(out, bytes_apart) : put_sized(out, body);
  if (ancestry.segments > 0) {
    for (const auto field : {ancestry.segments, ancestry.first_nodes, ancestry.nodes, ancestry.bytes,
                             ancestry.top_generation, ancestry.revs_limit})
      put_varint(out, field);
  }
  if (nodes.size() > 1 || bytes_apart > 0) put_revision_tree(out, tree);
  return out;
}

Tombstone Tombstone::decode(std::string_view stored) {
  ByteReader reader(stored);
  return {wall_time(reader.varint()), reader.rest()};
}

std::string Tombstone::encode() const {
  std::string out;
  put_time(out, time);
  return out += record;
}

std::string_view ChangeEntry::id(std::string_view stored) {
  if (!stored.starts_with(kHoldsLeaf)) return stored;
  ByteReader reader(stored);
  reader.bytes(2);
  skip_revision(reader);
  return reader.rest();
}

std::optional<Document> ChangeEntry::document(std::string_view stored) {
  if (!stored.starts_with(kHoldsLeaf)) return std::nullopt;
  ByteReader reader(stored.substr(1));
  Document document{.deleted = (reader.byte() & kDeleted) != 0, .body = "{}"};
  document.revision = read_revision(reader);
  document.id = reader.rest();
  return document;
}

std::string ChangeEntry::encode(std::string_view id, const RevisionTree& tree) {
  if (std::ranges::count_if(tree.nodes(), &Node::leaf) != 1) return std::string(id);
  const auto& leaf = tree.winner();
  std::string out;
  out.reserve(id.size() + leaf.revision.hash.size());
  out += {kHoldsLeaf, static_cast<char>(leaf.deleted ? kDeleted : 0)};
  put_revision(out, leaf.revision);
  out += id;
  return out;
}

Document decode_head(std::string_view id, std::string_view stored) {
  ByteReader reader(stored);
  const auto flags = reader.byte();
  Document document;
  document.id = id;
  document.deleted = (flags & kDeleted) != 0;
  document.sequence = reader.varint();
  document.revision = read_revision(reader);
  if ((flags & kBodyApart) != 0) document.skipped_bytes = reader.varint();
  document.body = (flags & kBodyApart) != 0 ? "{}" : reader.sized();
  if ((flags & kOtherLeaves) == 0) return document;
  read_ancestry(reader, flags);
  list_conflicts(decode_revision_tree(reader.rest()), document);
  return document;
}

std::optional<std::string_view> inline_body(std::string_view stored) {
  ByteReader reader(stored);
  if ((reader.byte() & kBodyApart) != 0) return std::nullopt;
  reader.varint();
  skip_revision(reader);
  return reader.sized();
}

bool is_deleted_record(std::string_view stored) {
  return (ByteReader(stored).byte() & kDeleted) != 0;
}

std::uint64_t counted_size(bool deleted, std::string_view body) {
  std::uint64_t size = deleted && body == "{}" ? 0 : body.size();
  for (const auto& attachment : stored_attachments(body)) size += attachment.length;
  return size;
}

RevisionBody RevisionBody::decode(std::string_view stored) {
  ByteReader reader(stored);
  const bool deleted = reader.byte() == kDeleted;
  return {deleted, std::string(reader.rest())};
}

std::string RevisionBody::encode() const {
  return static_cast<char>(deleted ? kDeleted : 0) + json;
}

BodyDifference BodyDifference::between(std::string_view body, Revision child, std::string_view child_body) {
  const auto start = static_cast<std::size_t>(std::ranges::mismatch(body, child_body).in1 - body.begin());
  body.remove_prefix(start);
  child_body.remove_prefix(start);
  const auto end = static_cast<std::size_t>(
      std::mismatch(body.rbegin(), body.rend(), child_body.rbegin(), child_body.rend()).first - body.rbegin());
  return {std::move(child), start, end, std::string(body.substr(0, body.size() - end))};
}

std::string BodyDifference::applied_to(std::string_view child_body) const {
  if (same_start > child_body.size() || same_end > child_body.size() - same_start)
    throw Error::corrupt("An old revision's body does not fit that of its child.");
  return std::string(child_body.substr(0, same_start))
      .append(middle)
      .append(child_body.substr(child_body.size() - same_end));
}

std::optional<BodyDifference> BodyDifference::decode(std::string_view stored) {
  ByteReader reader(stored);
  if (reader.byte() != kDifference) return std::nullopt;
  return BodyDifference{read_revision(reader), reader.varint(), reader.varint(), std::string(reader.rest())};
}

std::string BodyDifference::encode() const {
  std::string out(1, static_cast<char>(kDifference));
  put_revision(out, child);
  put_varint(out, same_start);
  put_varint(out, same_end);
  return out += middle;
}

Document LocalRecord::as_document(std::string_view id) && {
  return {std::string(id), {0, std::to_string(version)}, false, std::move(body)};
}

LocalRecord LocalRecord::decode(std::string_view stored) {
  ByteReader reader(stored);
  const auto version = reader.varint();
  const auto written = reader.rest().starts_with('\0') && reader.byte() == 0 ? wall_time(reader.varint()) : WallTime();
  return {version, std::string(reader.rest()), written};
}

std::string LocalRecord::encode() const {
  std::string out;
  put_varint(out, version);
  put_time(out += '\0', written);
  return out += body;
}

KeptAnswer KeptAnswer::decode(std::string_view stored) {
  ByteReader reader(stored);
  return {wall_time(reader.varint()), static_cast<std::uint32_t>(reader.varint()), std::string(reader.sized()),
          std::string(reader.rest())};
}

std::string KeptAnswer::encode() const {
  std::string out;
  put_time(out, time);
  put_varint(out, hash);
  put_sized(out, request);
  return out += answer;
}

Counters Counters::decode(std::string_view stored) {
  ByteReader reader(stored);
  Counters counters{reader.varint(), reader.varint(), reader.varint(), reader.varint(),
                    reader.varint(), reader.varint(), reader.varint()};
  if (!reader.done()) counters.partitions = {reader.varint(), reader.varint(), reader.varint()};
  if (!reader.done()) counters.local_bytes = reader.varint();
  if (!reader.done()) counters.erased_through = reader.varint();
  if (!reader.done()) counters.answer_bytes = reader.varint();
  if (!reader.done()) counters.conflicted = reader.varint();
  return counters;
}

std::string Counters::encode() const {
  std::string out;
  for (const auto field : {documents, deleted, external_bytes, active_bytes, last_sequence, purges, last_batch}) {
    put_varint(out, field);
  }
  const std::array last_fields{local_bytes, erased_through, answer_bytes, conflicted};
  auto count = last_fields.size();
  while (count > 0 && last_fields[count - 1] == 0) --count;
  if (partitions.known == 0 && count == 0) return out;
  for (const auto field : {partitions.known, partitions.live, partitions.singletons}) put_varint(out, field);
  for (std::size_t i = 0; i < count; ++i) put_varint(out, last_fields[i]);
  return out;
}

Counters& Counters::operator+=(const Counters& other) {
  documents += other.documents;
  deleted += other.deleted;
  external_bytes += other.external_bytes;
  active_bytes += other.active_bytes;
  last_sequence = std::max(last_sequence, other.last_sequence);
  purges += other.purges;
  last_batch = std::max(last_batch, other.last_batch);
  partitions.known += other.partitions.known;
  partitions.live += other.partitions.live;
  partitions.singletons += other.partitions.singletons;
  local_bytes += other.local_bytes;
  answer_bytes += other.answer_bytes;
  conflicted += other.conflicted;
  erased_through = std::max(erased_through, other.erased_through);
  return *this;
}

void CountDelta::append_to(std::string& record) const {
  put_sized(record, id);
  record += static_cast<char>(alive);
}

CountDelta CountDelta::take(std::string_view& record) {
  ByteReader reader(record);
  const CountDelta delta{reader.sized(), reader.byte() == 1};
  record = reader.rest();
  return delta;
}

}  // namespace sectional
