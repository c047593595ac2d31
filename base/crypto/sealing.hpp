#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sectional {

// AES-256-GCM with a random nonce. A key has 32 bytes. Sealed bytes open only with the same key and `label`.

std::string seal(std::string_view key, std::string_view label, std::string_view plain);
std::optional<std::string> unseal(std::string_view key, std::string_view label, std::string_view sealed);

}  // namespace sectional
