#include "model/revision.hpp"

#include <array>
#include <charconv>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional {

Revision Revision::parse(std::string_view text) {
  auto revision = try_parse(text);
  if (!revision) throw Error::bad_request("Invalid rev format");
  return std::move(*revision);
}

std::optional<Revision> Revision::try_parse(std::string_view text) {
  constexpr std::size_t kMaxBytes = 256;
  const auto dash = text.find('-');
  // Signed, so that the generations of later edits cannot overflow.
  const auto generation = parse_integer<std::int64_t>(text.substr(0, dash));
  if (dash == std::string_view::npos || !generation || text.size() > kMaxBytes || !is_utf8(text)) return std::nullopt;
  return Revision{static_cast<std::uint64_t>(*generation), std::string(text.substr(dash + 1))};
}

Revision Revision::of_edit(const Revision* parent, bool deleted, std::string_view body) {
  if (parent == nullptr) return {1, to_hex(md5({deleted ? "d" : "l", body}))};
  return {parent->generation + 1, to_hex(md5({deleted ? "d" : "l", body, parent->text()}))};
}

void Revision::put_json(std::string& out) const {
  std::array<char, 24> start{'"'};
  auto* dash = std::to_chars(&start[1], &start.back(), generation).ptr;
  const auto quote = out.append(start.data(), dash).size();
  put_json_string(out, hash);
  out[quote] = '-';  // In place of the hash's opening quote.
}

std::string Revision::text() const {
  std::string out;
  out.reserve(hash.size() + 8);
  out += std::to_string(generation);
  out += '-';
  out += hash;
  return out;
}

}  // namespace sectional
