#pragma once

#include <array>
#include <mutex>
#include <shared_mutex>

#include "base/thread_number.hpp"

namespace sectional {

/// A shared mutex for what every request reads. Each thread locks a stripe of its own, and a writer all of them.
/// A reader must unlock on the thread that locked.
class ReadMostlyMutex {
 public:
  void lock_shared() { own().lock_shared(); }
  void unlock_shared() { own().unlock_shared(); }

  void lock() {
    for (auto& stripe : stripes_) stripe.mutex.lock();
  }
  void unlock() {
    for (auto& stripe : stripes_) stripe.mutex.unlock();
  }

 private:
  struct alignas(64) Stripe {
    std::shared_mutex mutex;
  };

  std::shared_mutex& own() { return stripes_[thread_number() % stripes_.size()].mutex; }

  std::array<Stripe, 32> stripes_;
};

}  // namespace sectional
