#include "storage/shard/mutation_codec.hpp"

#include <concepts>

#include "base/bytes.hpp"

namespace sectional {
namespace {

/// Calls `use` with the fields of a struct, const or not. Encoding and decoding both use it, so they cannot differ.
template <class Struct, class Use>
void with_fields(Struct& s, Use& use) {
  using Type = std::remove_const_t<Struct>;
  if constexpr (std::is_same_v<Type, RevisionMutation>) {
    use(s.id, s.path, s.deleted, s.body, s.sequence, s.revs_limit, s.blobs, s.in_batch);
  } else if constexpr (std::is_same_v<Type, PurgeMutation>) {
    use(s.id, s.leaf, s.sequence, s.sweeps_later);
  } else if constexpr (std::is_same_v<Type, PurgeRecord>) {
    use(s.id, s.purged_at, s.revision);
  } else if constexpr (std::is_same_v<Type, EraseDocument>) {
    use(s.id, s.sequence, s.sweeps_later);
  } else if constexpr (std::is_same_v<Type, LocalMutation>) {
    use(s.owner, s.id, s.record);
  } else if constexpr (std::is_same_v<Type, KeepAnswer>) {
    use(s.owner, s.key, s.kept.time, s.kept.hash, s.kept.request, s.kept.answer);
  } else if constexpr (std::is_same_v<Type, ForgetAnswer>) {
    use(s.owner, s.key, s.hash, s.time);
  } else if constexpr (std::is_same_v<Type, CountUsage>) {
    use(s.owner, s.usage, s.is_total);
  } else if constexpr (std::is_same_v<Type, PartitionUsage>) {
    use(s.requests, s.reads, s.writes, s.queries, s.rows_examined, s.bytes_in, s.bytes_out);
  } else if constexpr (std::is_same_v<Type, ForgetUsage>) {
    use(s.owner);
  } else if constexpr (std::is_same_v<Type, UploadChunk>) {
    use(s.blob_name, s.number, s.bytes);
  } else if constexpr (std::is_same_v<Type, AbandonUpload>) {
    use(s.blob_name);
  } else if constexpr (std::is_same_v<Type, SweepDocument> || std::is_same_v<Type, MarkForSweep>) {
    use(s.id);
  } else if constexpr (std::is_same_v<Type, StemDocument>) {
    use(s.id, s.revs_limit);
  } else if constexpr (std::is_same_v<Type, AddBlob>) {
    use(s.id, s.blob);
  } else if constexpr (std::is_same_v<Type, AddOldBody>) {
    use(s.id, s.revision, s.body.deleted, s.body.json);
  } else if constexpr (std::is_same_v<Type, CountPurges>) {
    use(s.partition, s.hash, s.purges, s.last_sequence);
  } else if constexpr (std::is_same_v<Type, RevisionPath>) {
    use(s.generation, s.hashes);
  } else if constexpr (std::is_same_v<Type, Revision>) {
    use(s.generation, s.hash);
  } else if constexpr (std::is_same_v<Type, LocalRecord>) {
    use(s.version, s.body);
  } else if constexpr (std::is_same_v<Type, NewBlob>) {
    use(s.digest, s.blob.name, s.blob.length, s.tail);
  } else {
    static_assert(std::is_empty_v<Type>);
  }
}

struct Encoder {
  std::string out;

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  void put(const std::string& text) { put_sized(out, text); }
  void put(const WallTime& time) { put(time.time_since_epoch().count()); }
  void put(const Scope& scope) { put_sized(out, scope ? scope->text() : ""); }
  void put(const std::optional<LocalRecord>& record) {
    put(record.has_value());
    if (record) put(*record);
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const auto& item : items) put(item);
  }
  template <class Field>
  void put(const Field& field) {
    if constexpr (std::integral<Field>) {
      put_varint(out, field);
    } else {
      with_fields(field, *this);
    }
  }
};

struct Decoder {
  ByteReader reader;

  template <class... Fields>
  void operator()(Fields&... fields) {
    (take(fields), ...);
  }

  void take(std::string& text) { text = reader.sized(); }
  void take(WallTime& time) { time = wall_time(reader.varint()); }
  void take(Scope& scope) {
    if (const auto key = reader.sized(); !key.empty()) scope = PartitionKey::parse(key);
  }
  void take(std::optional<LocalRecord>& record) {
    if (reader.varint() != 0) take(record.emplace());
  }
  template <class Item>
  void take(std::vector<Item>& items) {
    for (auto left = reader.varint(); left > 0; --left) take(items.emplace_back());
  }
  template <class Field>
  void take(Field& field) {
    if constexpr (std::integral<Field>) {
      field = static_cast<Field>(reader.varint());
    } else {
      with_fields(field, *this);
    }
  }
};

template <std::size_t kPlace = 0>
Mutation empty_mutation(std::size_t place) {
  if constexpr (kPlace == std::variant_size_v<Mutation>) {
    throw Error::corrupt("A mutation is of an unknown kind.");
  } else {
    return place == kPlace ? Mutation(std::in_place_index<kPlace>) : empty_mutation<kPlace + 1>(place);
  }
}

}  // namespace

std::string encode_mutation(const Mutation& mutation) {
  Encoder encoder{std::string(1, static_cast<char>(mutation.index()))};
  std::visit([&](const auto& which) { encoder.put(which); }, mutation);
  return std::move(encoder.out);
}

Mutation decode_mutation(std::string_view bytes) {
  Decoder decoder{ByteReader(bytes)};
  auto mutation = empty_mutation(decoder.reader.byte());
  std::visit([&](auto& which) { decoder.take(which); }, mutation);
  if (!decoder.reader.done()) throw Error::corrupt("A mutation has bytes left over.");
  return mutation;
}

}  // namespace sectional
