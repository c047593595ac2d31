#pragma once

#include "cluster/wire.hpp"
#include "server/peers/protocol.hpp"
#include "storage/shard/mutation_codec.hpp"

// The types in the protocol that are not plain structs.

namespace sectional::wire {

template <>
struct Codec<PartitionKey> {
  static void put(std::string& out, const PartitionKey& key) { put_sized(out, key.text()); }
  static PartitionKey take(ByteReader& in) { return PartitionKey::parse(in.sized()); }
};

template <>
struct Codec<Error> {
  static void put(std::string& out, const Error& error) {
    wire::put(out, error.kind());
    put_sized(out, error.name());
    put_sized(out, error.reason());
  }
  static Error take(ByteReader& in) {
    return {wire::take<ErrorKind>(in), wire::take<std::string>(in), wire::take<std::string>(in)};
  }
};

template <>
struct Codec<RevisionTree> {
  static void put(std::string& out, const RevisionTree& tree) { wire::put(out, tree.nodes()); }
  static RevisionTree take(ByteReader& in) { return RevisionTree(wire::take<std::vector<RevisionTree::Node>>(in)); }
};

template <>
struct Codec<Mutation> {
  static void put(std::string& out, const Mutation& mutation) { put_sized(out, encode_mutation(mutation)); }
  static Mutation take(ByteReader& in) { return decode_mutation(in.sized()); }
};

}  // namespace sectional::wire
