#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace sectional {

/// The known name that `name` is probably a misspelling of. There is none if `name` is itself known, or is so unlike
/// every known name that it is more likely some client's own. Letter case, `_` and `-` are not compared. Beyond those,
/// a name of 4 to 8 letters may be one edit off, and a longer one two. A swap of neighbouring letters is one edit.
std::optional<std::string_view> near_miss(std::string_view name, std::span<const std::string_view> known);

/// Throws `bad_request` unless `name` is known, with the known name that is most like it, or with them all if none
/// is much like it. There must be one.
void refuse_unknown(std::string_view noun, std::string_view name, std::span<const std::string_view> known);

/// Throws `bad_request`, with both spellings, if `name` is a near miss. `noun` says what the names are: "option".
void refuse_near_miss(std::string_view noun, std::string_view name, std::span<const std::string_view> known);

}  // namespace sectional
