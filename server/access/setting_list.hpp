#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sectional {

/// The trimmed items of a list as CouchDB's settings write it. A comma inside braces or quotes separates nothing.
std::vector<std::string> split_setting_list(std::string_view text);

/// The parts of an item such as `{iss, "Issuer"}`, without their quotes. An item without braces has one part.
std::vector<std::string> split_setting_tuple(std::string_view item);

}  // namespace sectional
