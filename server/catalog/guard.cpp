#include "server/catalog/guard.hpp"

#include <spdlog/spdlog.h>

#include "base/error.hpp"

namespace sectional {

Guard undo_with(std::function<void()> action) {
  const auto undo = [](std::function<void()>* held) {
    const std::unique_ptr<std::function<void()>> owned(held);
    try {
      (*owned)();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) spdlog::warn("cannot free a lock yet: {}", error.what());
    }
  };
  return {new std::function<void()>(std::move(action)), undo};
}

}  // namespace sectional
