#include "cluster/replica/payload.hpp"

#include "cluster/replica/mappings.hpp"

namespace sectional::proto {
PROTO_ENUM(cluster::PayloadKind, pb::Payload, ordinary, partial, erasure);
PROTO_STRUCT(cluster::Receipt, Receipt, id, settled_below, answer);
PROTO_STRUCT(cluster::PayloadFields, Payload, kind, mutations, commit_time, receipts);
}  // namespace sectional::proto

namespace sectional::cluster {

std::string begin_payload(PayloadKind kind, std::int64_t commit_time) {
  std::string payload;
  proto::append(payload, PayloadFields{kind, {}, commit_time});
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

PayloadFields decode_payload(const std::string& payload) {
  return proto::decode<PayloadFields>(payload);
}

}  // namespace sectional::cluster
