#pragma once

#include "cluster/directory/etcd.hpp"
#include "server/peers/protocol.hpp"

// Requests and replies as the bytes that a link carries. Each function throws `Error`: an encoder for a message that is
// too large, and a decoder for bytes that are not a message on which it is safe to act.

namespace sectional::cluster {

struct Envelope {
  /// The node that the request is meant for. Its address may have passed to another node.
  NodeId to{};
  /// The etcd revision that the sender's directory has reached. The receiver waits until its own has too.
  EtcdRevision revision = 0;
  Request request;
};

std::string encode_request(NodeId to, EtcdRevision revision, const Request& request);
Envelope decode_request(std::string_view bytes);

std::string encode_reply(Reply reply);
/// Also throws if the answer is not of the type that `request` calls for.
Reply decode_reply(std::string_view bytes, const Request& request);

/// The answer in a `Receipt`.
std::string encode_answer(const Write::Answer& answer);
Write::Answer decode_answer(std::string_view bytes);

}  // namespace sectional::cluster
