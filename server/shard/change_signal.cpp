#include "server/shard/change_signal.hpp"

namespace sectional {

ChangeSignal::Subscription ChangeSignal::subscribe(const Scope& scope, std::function<void()> callback) {
  const std::lock_guard lock(mutex_);
  const auto entry = callbacks_.emplace(scope, std::move(callback));
  ++subscribers_;
  return {this, [self = shared_from_this(), entry](void* /*signal*/) {
            const std::lock_guard leaving(self->mutex_);
            self->callbacks_.erase(entry);
            --self->subscribers_;
          }};
}

void ChangeSignal::notify(const std::vector<Scope>& changed) {
  const std::lock_guard lock(mutex_);
  for (const auto& scope : changed) {
    for (auto [entry, end] = callbacks_.equal_range(scope); entry != end; ++entry) entry->second();
  }
}

void ChangeSignal::notify_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& [scope, callback] : callbacks_) callback();
}

void ChangeSignal::close() {
  closed_ = true;
  notify_all();
}

}  // namespace sectional
