#pragma once

#include <cstdint>
#include <filesystem>

// What this process may use of its machine: all of it, or less in a container or a service with limits. `/proc` and
// `/sys` are looked for under `root`.

namespace sectional {

/// `root` stands for `/`.
std::uint64_t usable_memory(const std::filesystem::path& root = "/");
unsigned usable_cores(const std::filesystem::path& root = "/");

}  // namespace sectional
