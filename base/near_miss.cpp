#include "base/near_miss.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

/// No known name comes close to this length.
constexpr std::size_t kMaxNameBytes = 100;

std::string letters_of(std::string_view name) {
  auto letters = lower_case(name);
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
  return letters;
}

std::size_t allowed_edits(std::string_view known) {
  if (known.size() < 4) return 0;
  return known.size() <= 8 ? 1 : 2;
}

/// The optimal string alignment distance.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> two_above(to.size() + 1), above(to.size() + 1), row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    std::swap(two_above, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool is_swap = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (is_swap) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> near_miss(std::string_view name, std::span<const std::string_view> known) {
  if (name.size() > kMaxNameBytes || std::ranges::find(known, name) != known.end()) return std::nullopt;
  const auto letters = letters_of(name);
  std::optional<std::string_view> nearest;
  std::size_t fewest_edits = kMaxNameBytes;
  for (const auto candidate : known) {
    const auto spelling = letters_of(candidate);
    const auto allowed = allowed_edits(spelling);
    if (letters.size() > spelling.size() + allowed || spelling.size() > letters.size() + allowed) continue;
    const auto edits = edit_distance(letters, spelling);
    if (edits > allowed || edits >= fewest_edits) continue;
    nearest = candidate;
    fewest_edits = edits;
  }
  return nearest;
}

void refuse_unknown(std::string_view noun, std::string_view name, std::span<const std::string_view> known) {
  if (std::ranges::find(known, name) != known.end()) return;
  const auto letters = letters_of(name.substr(0, kMaxNameBytes));
  const auto nearest =
      std::ranges::min(known, {}, [&](std::string_view other) { return edit_distance(letters, letters_of(other)); });
  const auto spelling = letters_of(nearest);
  const auto unknown = "Unknown " + std::string(noun) + " `" + excerpt(name) + "`. ";
  if (2 * edit_distance(letters, spelling) <= std::max(letters.size(), spelling.size()))
    throw Error::bad_request(unknown + "Did you mean `" + std::string(nearest) + "`?");
  std::string list;
  for (const auto other : known) list.append(list.empty() ? "`" : ", `").append(other).append("`");
  throw Error::bad_request(unknown + "The known ones are " + list + ".");
}

void refuse_near_miss(std::string_view noun, std::string_view name, std::span<const std::string_view> known) {
  const auto meant = near_miss(name, known);
  if (!meant) return;
  throw Error::bad_request("Unknown " + std::string(noun) + " `" + excerpt(name) + "`. Did you mean `" +
                           std::string(*meant) + "`?");
}

}  // namespace sectional
