#include "cluster/replica/payload.hpp"

#include "base/bytes.hpp"
#include "cluster/replica/mappings.hpp"
#include "model/routing.hpp"

namespace sectional::proto {
PROTO_ENUM(cluster::PayloadKind, pb::Payload, ordinary, partial, erasure);
PROTO_STRUCT(cluster::Receipt, Receipt, id, settled_below, answer);
PROTO_STRUCT(cluster::PayloadFields, Payload, kind, mutations, commit_time, receipts, backed_up);
}  // namespace sectional::proto

namespace sectional::cluster {

std::string begin_payload(PayloadKind kind, std::int64_t commit_time, std::uint64_t backed_up) {
  std::string payload;
  proto::append(payload, PayloadFields{kind, {}, commit_time, {}, backed_up});
  return payload;
}

// Two encoded payloads, concatenated, decode as one with the mutations of both.
void add_to_payload(std::string& payload, const Mutation& mutation) {
  PayloadFields more;
  more.mutations.push_back(mutation);
  proto::append(payload, std::move(more));
}

void add_to_payload(std::string& payload, std::vector<Receipt> receipts) {
  proto::append(payload, PayloadFields{.receipts = std::move(receipts)});
}

PayloadKind kind_of(const std::string& payload) {
  // The field's tag and its value take a byte each.
  const auto kind = proto::decode<PayloadFields>(std::string_view(payload).substr(0, 2)).kind;
  if (!kind) throw proto::undecodable("does not start with its kind");
  return *kind;
}

PayloadFields decode_payload(std::string_view payload) {
  return proto::decode<PayloadFields>(payload);
}

PayloadOutline outline_payload(std::string_view payload, bool partitioned) {
  // On the wire, a field is a varint tag and then, in a `Payload`, a varint or a sized value.
  constexpr auto sized_tag = [](std::uint64_t field) { return field << 3 | 2; };
  PayloadOutline outline;
  for (ByteReader fields(payload); !fields.done();) {
    const auto start = fields.rest();
    const auto tag = fields.varint();
    if (tag != sized_tag(tag >> 3)) {
      const auto number = fields.varint();
      if (tag >> 3 == pb::Payload::kCommitTimeFieldNumber) outline.commit_time = static_cast<std::int64_t>(number);
      if (tag >> 3 == pb::Payload::kBackedUpFieldNumber) outline.backed_up = number;
      continue;
    }
    ByteReader mutation(fields.sized());
    if (tag != sized_tag(pb::Payload::kMutationsFieldNumber)) continue;
    const auto part = start.substr(0, start.size() - fields.rest().size());
    if (mutation.varint() == sized_tag(pb::Mutation::kRevisionFieldNumber)) {
      if (ByteReader revision(mutation.sized()); revision.varint() == sized_tag(pb::RevisionMutation::kIdFieldNumber)) {
        outline.parts.push_back({routing_hash(routing_key(revision.sized(), partitioned)), part});
        continue;
      }
    }
    const auto decoded = std::move(decode_payload(part).mutations.at(0));
    if (std::holds_alternative<SweepDocument>(decoded) || std::holds_alternative<DiscardHistory>(decoded)) continue;
    outline.parts.push_back({routing_hash_of(decoded, partitioned), part});
  }
  return outline;
}

}  // namespace sectional::cluster
