#pragma once

#include "cluster/directory/etcd.hpp"
#include "server/peers/protocol.hpp"

// Requests and replies as bytes. The decoders throw `data_corruption`.

namespace sectional::cluster {

struct Envelope {
  /// An address may have passed to another node.
  NodeId to{};
  /// Of the sender's directory.
  EtcdRevision revision = 0;
};

std::string encode_request(const Envelope& envelope, const Request& request);
std::pair<Envelope, Request> decode_request(std::string_view bytes);
std::string encode_reply(const Reply& reply);
Reply decode_reply(std::string_view bytes);

}  // namespace sectional::cluster
