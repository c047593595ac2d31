#pragma once

#include <string>

#include "storage/engine/engine.hpp"

namespace sectional {

/// Erases every key with this prefix, so that the prefix can be used again. It blocks, and takes several commits if
/// the keys are many. Nothing may write there meanwhile.
void erase_keys(Engine& engine, Family family, const std::string& prefix);

}  // namespace sectional
