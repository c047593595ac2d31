#pragma once

#include <filesystem>
#include <string_view>

namespace sectional {

/// Replaces a small file, readable by its owner alone, so that a crash leaves the old text or the new.
/// Throws `std::system_error`.
void replace_file(const std::filesystem::path& file, std::string_view text);

/// Returns once what has been written to the file is on disk. Throws `std::system_error`.
void sync_file(const std::filesystem::path& file);

/// Creates a folder and its parents if need be, so that a power cut keeps them. A new folder is closed to all but its
/// owner and its group. Throws `std::system_error`.
void create_durable_folder(const std::filesystem::path& folder);

}  // namespace sectional
