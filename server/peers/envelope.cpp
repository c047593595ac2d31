#include "server/peers/envelope.hpp"

#include "server/peers/protocol_wire.hpp"

namespace sectional::cluster {

std::string encode_request(const Envelope& envelope, const Request& request) {
  auto bytes = wire::encode(envelope);
  wire::put(bytes, request);
  return bytes;
}

std::pair<Envelope, Request> decode_request(std::string_view bytes) {
  ByteReader in(bytes);
  const auto envelope = wire::take<Envelope>(in);
  return {envelope, wire::decode<Request>(in.rest())};
}

std::string encode_reply(const Reply& reply) {
  return wire::encode(reply);
}

Reply decode_reply(std::string_view bytes) {
  return wire::decode<Reply>(bytes);
}

}  // namespace sectional::cluster
