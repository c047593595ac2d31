#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sectional {

/// `generation-hash`. Of two live leaves, the greater wins.
struct Revision {
  std::uint64_t generation = 0;
  std::string hash;

  /// Throws `bad_request`.
  static Revision parse(std::string_view text);
  static std::optional<Revision> try_parse(std::string_view text);
  /// The revision that an edit creates. It depends only on the arguments, so the same edit in two databases that
  /// replicate makes no conflict.
  static Revision of_edit(const Revision* parent, bool deleted, std::string_view body);

  std::string text() const;
  /// Appends the text as a JSON string.
  void put_json(std::string& out) const;
  auto operator<=>(const Revision&) const = default;
};

/// A revision and those before it, newest first.
struct RevisionPath {
  std::uint64_t generation = 0;
  std::vector<std::string> hashes;

  static RevisionPath of(Revision revision) { return {revision.generation, {std::move(revision.hash)}}; }

  bool empty() const { return hashes.empty(); }
  Revision at(std::size_t steps_back) const { return {generation - steps_back, hashes.at(steps_back)}; }
  Revision newest() const { return at(0); }
};

}  // namespace sectional
