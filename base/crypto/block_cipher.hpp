#pragma once

#include <string>
#include <string_view>

namespace sectional {

/// The length of a key, and of a block.
inline constexpr std::size_t kCipherBlockBytes = 16;

// AES-128 on one block. The same block always gives the same result.

std::string encrypt_block(std::string_view key, std::string_view block);
std::string decrypt_block(std::string_view key, std::string_view block);

}  // namespace sectional
