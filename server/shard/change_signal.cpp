#include "server/shard/change_signal.hpp"

#include "model/routing.hpp"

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

ChangeSignal::Subscription ChangeSignal::subscribe_to_ids(const std::set<std::string, std::less<>>& ids,
                                                          std::function<void()> callback) {
  auto owned = std::make_shared<const std::function<void()>>(std::move(callback));
  const std::lock_guard lock(mutex_);
  // Without an entry, not even `close` would reach it.
  std::vector entries{by_id_hash_.emplace(0, owned.get())};
  for (const auto& id : ids) entries.push_back(by_id_hash_.emplace(routing_hash(id), owned.get()));
  ++subscribers_;
  return {this, [self = shared_from_this(), owned = std::move(owned), entries = std::move(entries)](void* /*signal*/) {
            const std::lock_guard leaving(self->mutex_);
            for (const auto entry : entries) self->by_id_hash_.erase(entry);
            --self->subscribers_;
          }};
}

void ChangeSignal::notify(const ChangeSummary& changes) {
  const std::lock_guard lock(mutex_);
  const auto wake = [](auto first, auto last) {
    for (; first != last; ++first) {
      if constexpr (std::is_pointer_v<decltype(first->second)>) {
        (*first->second)();
      } else {
        first->second();
      }
    }
  };
  if (changes.scopes.empty()) wake(callbacks_.begin(), callbacks_.end());
  for (const auto& scope : changes.scopes) std::apply(wake, callbacks_.equal_range(scope));
  if (changes.id_hashes.empty()) wake(by_id_hash_.begin(), by_id_hash_.end());
  for (const auto hash : changes.id_hashes) std::apply(wake, by_id_hash_.equal_range(hash));
}

void ChangeSignal::close() {
  closed_ = true;
  notify({});
}

}  // namespace sectional
