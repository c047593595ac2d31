#include "server/access/login_throttle.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kFreeFailures = 5;
constexpr auto kFirstGap = 125ms;
constexpr unsigned kMostDoublings = 3;
constexpr auto kLongestWait = 5s;
constexpr auto kRecordLifetime = 5min;
constexpr std::size_t kMostRecords = 100'000;

std::string key_of(const LoginThrottle::Source& source) {
  return sha256({source.address, " ", source.name});
}

}  // namespace

std::optional<Deadline> LoginThrottle::take_turn(const Source& source, Clock::time_point now) {
  if (empty_) return std::nullopt;
  const auto key = key_of(source);
  const std::lock_guard lock(mutex_);
  if (now >= next_sweep_) make_room(now);
  const auto found = records_.find(key);
  if (found == records_.end() || found->second.failures < kFreeFailures) return std::nullopt;
  auto& record = found->second;
  const auto gap = kFirstGap * (1 << std::min(record.failures - kFreeFailures, kMostDoublings));
  const auto turn = std::max(now, std::max(record.last_turn, record.last_failure) + gap);
  if (turn > now + kLongestWait) {
    throw Error::too_many_requests(
        "Too many logins to this name from your address have failed. Try again in a few seconds.")
        .because(ErrorCause::login_limit);
  }
  record.last_turn = turn;
  return turn;
}

void LoginThrottle::failed(const Source& source, Clock::time_point now) {
  const auto key = key_of(source);
  const std::lock_guard lock(mutex_);
  if (records_.size() >= kMostRecords) make_room(now);
  auto& record = records_[key];
  // The log leaves out the name, which is sometimes a password typed in the wrong field.
  if (++record.failures == kFreeFailures)
    spdlog::warn("logins from {} keep failing, and are slowed down", source.address);
  record.last_failure = now;
  empty_ = false;
}

void LoginThrottle::succeeded(const Source& source) {
  if (empty_) return;
  const auto key = key_of(source);
  const std::lock_guard lock(mutex_);
  records_.erase(key);
  empty_ = records_.empty();
}

// Sources with the fewest failures go first, so that a flood of names does not wipe the record of a guessed one.
void LoginThrottle::make_room(Clock::time_point now) {
  std::erase_if(records_, [&](const auto& entry) { return entry.second.last_failure + kRecordLifetime < now; });
  for (unsigned least = 2; records_.size() > kMostRecords * 3 / 4; least *= 2) {
    std::erase_if(records_, [&](const auto& entry) { return entry.second.failures < least; });
  }
  next_sweep_ = now + 1min;
  empty_ = records_.empty();
}

}  // namespace sectional
