#include "server/catalog/sequence_token.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/block_cipher.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

constexpr char kOfFirstRun = 1;
constexpr char kOfLaterRun = 2;
constexpr char kMasked = 3;
/// How Erlang's serialised terms start.
constexpr char kCouchDbMark = '\x83';
constexpr std::size_t kTagBytes = 4;

std::string plain_token(std::string_view tag, Sequence sequence, RunId run) {
  auto bytes = (run == RunId{} ? kOfFirstRun : kOfLaterRun) + std::string(tag);
  put_varint(bytes, sequence);
  if (run != RunId{}) put_fixed64(bytes, static_cast<std::uint64_t>(run));
  return std::to_string(sequence) + '-' + to_base64url(bytes);
}

}  // namespace

SequenceTokens::SequenceTokens(std::string_view database_uuid, Timeline timeline)
    : tag_(from_hex(database_uuid.substr(0, 2 * kTagBytes)).value()),
      key_(sha256({"sequence tokens", database_uuid}).substr(0, kCipherBlockBytes)),
      timeline_(std::move(timeline)) {
  timeline_.insert(timeline_.begin(), Run{});
}

Timeline::const_iterator SequenceTokens::run_after(Sequence sequence) const {
  return std::ranges::upper_bound(timeline_, sequence, {}, &Run::first);
}

std::string SequenceTokens::token(Sequence sequence, TokenForm form) const {
  const auto run = std::prev(run_after(sequence))->id;
  if (form == TokenForm::plain) return plain_token(tag_, sequence, run);
  std::string block;
  put_fixed64(block, sequence);
  put_fixed64(block, static_cast<std::uint64_t>(run));
  return (sequence == 0 ? "0-" : "1-") + to_base64url(kMasked + encrypt_block(key_, block));
}

/// The sequence up to which a history that reached `sequence` in `run` is known to match this database's.
SequenceTokens::Reading SequenceTokens::shared_with(RunId run, Sequence sequence) const {
  const auto found = std::ranges::find(timeline_, run, &Run::id);
  if (found == timeline_.end()) return {Reading::Kind::foreign};
  const auto next = std::next(found);
  return {Reading::Kind::own, next == timeline_.end() ? sequence : std::min(sequence, next->first - 1)};
}

SequenceTokens::Reading SequenceTokens::read(std::string_view token) const {
  constexpr Reading kForeign{Reading::Kind::foreign};
  if (token == "0") return kForeign;
  const auto dash = token.find('-');
  const auto number = parse_integer<std::int64_t>(token.substr(0, dash));
  const auto bytes = dash == std::string_view::npos ? std::nullopt : from_base64(token.substr(dash + 1));
  if (number && bytes && bytes->size() > kTagBytes) {
    const std::string_view rest = std::string_view(*bytes).substr(1);
    if (bytes->front() == kCouchDbMark) return kForeign;
    if (bytes->front() == kMasked && rest.size() == kCipherBlockBytes) {
      // Another database's token decrypts to a run that this one does not have.
      const auto block = decrypt_block(key_, rest);
      ByteReader reader(block);
      const auto sequence = reader.fixed64();
      return shared_with(RunId{reader.fixed64()}, sequence);
    }
    const auto sequence = static_cast<Sequence>(*number);
    const auto tag = rest.substr(0, kTagBytes);
    const bool names_run = bytes->front() == kOfLaterRun && rest.size() > sizeof(RunId);
    const auto run = names_run ? RunId{ByteReader(rest.substr(rest.size() - sizeof(RunId))).fixed64()} : RunId{};
    if (plain_token(tag, sequence, run) == token) return tag == tag_ ? shared_with(run, sequence) : kForeign;
  }
  return {};
}

Sequence SequenceTokens::parse(std::string_view token) const {
  const auto [kind, sequence] = read(token);
  if (kind == Reading::Kind::malformed) throw Error::bad_request("Malformed sequence supplied in 'since' parameter.");
  return sequence;
}

std::optional<Sequence> SequenceTokens::parse_own(std::string_view token) const {
  const auto [kind, sequence] = read(token);
  return kind == Reading::Kind::own ? std::optional(sequence) : std::nullopt;
}

}  // namespace sectional
