#pragma once

#include <functional>
#include <memory>

namespace sectional {

/// Holds something, such as a lock, until it is destroyed.
using Guard = std::shared_ptr<void>;

/// A guard that runs `action` when it is released. If the action fails to free a lock in the directory, the controller
/// frees it later.
Guard undo_with(std::function<void()> action);

}  // namespace sectional
