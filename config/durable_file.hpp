#pragma once

#include <filesystem>
#include <string_view>

namespace sectional {

/// Replaces a small file, readable by its owner alone, so that a crash leaves the old text or the new.
/// Throws `std::system_error`.
void replace_file(const std::filesystem::path& file, std::string_view text);

}  // namespace sectional
