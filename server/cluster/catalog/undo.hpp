#pragma once

#include <spdlog/spdlog.h>

#include <functional>

#include "server/catalog/database.hpp"

namespace sectional::cluster {

/// `free_stray_locks`.
inline Guard undo_with(std::function<void()> action) {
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

}  // namespace sectional::cluster
