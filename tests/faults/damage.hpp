#pragma once

#include <string>

#include "storage/engine/engine.hpp"

namespace sectional {

/// Makes one record wrong, with a valid checksum, in the first shard of the store's last database.
/// Throws if the shard has no record to damage.
void damage(Engine& engine, const std::string& kind);

}  // namespace sectional
