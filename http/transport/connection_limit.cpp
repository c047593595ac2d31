#include "http/transport/connection_limit.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "config/settings.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kMostRejected = 32;
constexpr std::uint64_t kLeastSpareDescriptors = 128;

std::uint64_t descriptors_for_clients() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return UINT64_MAX;
  const std::uint64_t all = files.rlim_cur;
  return all - std::min(std::max(all / 4, kLeastSpareDescriptors), all / 4 * 3);
}

}  // namespace

ConnectionLimit::ConnectionLimit(const Settings& settings)
    : settings_(settings), descriptors_(descriptors_for_clients()) {}

std::uint64_t ConnectionLimit::capacity() const {
  return std::min(settings_.max_connections(), descriptors_);
}

bool ConnectionLimit::can_accept() const {
  return admitted_ < capacity() || rejected_ < kMostRejected;
}

ConnectionLimit::Slot ConnectionLimit::admit() {
  const bool is_full = admitted_ >= capacity();
  auto& count = is_full ? rejected_ : admitted_;
  ++count;
  return {{this, [&count](void* /*limit*/) { --count; }}, is_full};
}

bool ConnectionLimit::is_near_limit() const {
  return admitted_ >= capacity() - capacity() / 10;
}

}  // namespace sectional
