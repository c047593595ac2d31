#pragma once

#include "base/bytes.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {

/// A record is its fields in order. A number is a varint, text is sized, a list starts with its length, and an optional
/// value with a flag. The methods rely on braced initialisers being evaluated from left to right.
class Format1Reader {
 public:
  explicit Format1Reader(std::string_view stored) : in_(stored) {}
  bool is_done() const { return in_.done(); }

  void read(ClusterRecord& record) {
    record = {text(), text(), maybe(&Format1Reader::node), number(), {number(), number<std::int64_t>()}};
  }
  void read(NodeRecord& record) {
    record = {node(), text(), text(), number<std::uint8_t>(), text(), flag(), flag(), number()};
  }
  void read(MemberRecord& record) { record = {member(), text(), text(), number<std::uint16_t>(), number()}; }
  void read(SettingRecord& record) { record = {text(), text(), maybe(&Format1Reader::text)}; }
  void read(DatabaseEntry& entry) {
    entry = {.record = {text(),
                        text(),
                        number<std::int64_t>(),
                        flag(),
                        flag(),
                        {number(), number()},
                        list(&Format1Reader::place),
                        text()},
             .replicas = number(),
             .shards = list(&Format1Reader::shard),
             .last_shard = number<std::uint32_t>(),
             .placed_for = digest_of(list(&Format1Reader::site)),
             .ticks = {number(), number()},
             // Format 1 counted the writes of design documents.
             .designs = number() == 0 ? std::optional<std::string>("") : std::nullopt,
             .design_writer = maybe(&Format1Reader::member),
             .resharder = maybe(&Format1Reader::member),
             .new_shards = list(&Format1Reader::shard),
             .is_paused = flag()};
  }

 private:
  template <class T = std::uint64_t>
  T number() {
    return static_cast<T>(in_.varint());
  }
  template <class T>
  std::optional<T> maybe(T (Format1Reader::*read_one)()) {
    return flag() ? std::optional((this->*read_one)()) : std::nullopt;
  }
  template <class T>
  std::vector<T> list(T (Format1Reader::*read_one)()) {
    std::vector<T> items;
    for (auto left = number(); left > 0; --left) items.push_back((this->*read_one)());
    return items;
  }

  bool flag() { return number() != 0; }
  std::string text() { return std::string(in_.sized()); }
  NodeId node() { return number<NodeId>(); }
  Member member() { return {node(), number<Session>()}; }
  HashRange range() { return {number<std::uint32_t>(), number<std::uint32_t>()}; }
  ShardPlace place() { return {number<ShardId>(), range()}; }
  Site site() { return {node(), text(), flag()}; }
  ReplicaInfo replica() { return {{node(), number()}, flag()}; }
  ShardEntry shard() {
    return {number<ShardNumber>(),
            range(),
            {number(), number(), number(), list(&Format1Reader::replica), member(), maybe(&Format1Reader::member)},
            {list(&Format1Reader::node), node()}};
  }

  ByteReader in_;
};

/// The kinds of record that format 1 has.
template <class Record>
concept InFormat1 = requires(Format1Reader reader, Record record) { reader.read(record); };

/// Reads a record of `records.hpp` as format 1 stored it, after its format byte. Such a record stays in etcd, and in
/// each node's mirror, until it next changes. Throws `data_corruption`.
template <InFormat1 Record>
Record decode_format_1(std::string_view stored) {
  Format1Reader reader(stored);
  Record record;
  reader.read(record);
  if (!reader.is_done()) throw Error::corrupt("A record in etcd is longer than its kind.");
  return record;
}

}  // namespace sectional::cluster
