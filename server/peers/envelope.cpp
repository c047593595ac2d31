#include "server/peers/envelope.hpp"

#include "server/peers/mappings.hpp"

namespace sectional::cluster {
namespace {

/// Whether an answer is of the type that a request, or a read's operation, calls for.
struct AnswerFits {
  const Answer& answer;

  bool operator()(const Read& read) const { return std::visit(*this, *read.operation); }
  bool operator()(const Write& write) const {
    const auto* written = std::get_if<Write::Answer>(&answer);
    return written != nullptr && written->fits(write.request);
  }
  template <class Asked>
  bool operator()(const Asked& /*asked*/) const {
    return std::holds_alternative<typename Asked::Answer>(answer);
  }
};

}  // namespace

std::string encode_request(NodeId to, EtcdRevision revision, const Request& request) {
  // The sender keeps its request for another try, so it is not moved into an `Envelope`.
  proto::Scratch<pb::Envelope> scratch;
  scratch.message.set_to(static_cast<std::uint32_t>(to));
  scratch.message.set_revision(revision);
  proto::write(request, *scratch.message.mutable_request());
  std::string bytes;
  scratch.append_to(bytes);
  return bytes;
}

Envelope decode_request(std::string_view bytes) {
  auto envelope = proto::decode<Envelope>(bytes);
  const auto* read = std::get_if<Read>(&envelope.request);
  if (read != nullptr && !read->operation) throw proto::undecodable("reads nothing");
  return envelope;
}

std::string encode_reply(Reply reply) {
  std::string bytes;
  proto::append(bytes, std::move(reply));
  return bytes;
}

Reply decode_reply(std::string_view bytes, const Request& request) {
  auto reply = proto::decode<Reply>(bytes);
  const auto* answer = std::get_if<Answer>(&reply.outcome);
  if (answer != nullptr && !std::visit(AnswerFits{*answer}, request))
    throw proto::undecodable("answers another request");
  return reply;
}

std::string encode_answer(const Write::Answer& answer) {
  std::string bytes;
  proto::append(bytes, answer);
  return bytes;
}

Write::Answer decode_answer(std::string_view bytes) {
  return proto::decode<Write::Answer>(bytes);
}

}  // namespace sectional::cluster
