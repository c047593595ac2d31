#include "server/limits/memory_allowance.hpp"

#include "base/error.hpp"
#include "config/settings.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kStepBytes = 128 << 10;

}  // namespace

MemoryClaim::MemoryClaim(MemoryAllowance& allowance, Usage* usage)
    : allowance_(allowance), usage_(usage != nullptr ? usage : &allowance.of_server_) {}

std::uint64_t MemoryClaim::most() const {
  return allowance_.settings_.max_request_memory() / 2;
}

void MemoryClaim::resize(std::uint64_t bytes) {
  const auto wanted = bytes - bytes % kStepBytes;
  if (wanted <= taken_) {
    give_back(taken_ - wanted);
  } else if (wanted <= most()) {
    take(wanted - taken_);
  } else {
    throw Error::too_large("The request needs more than half of chttpd/max_request_memory. Send fewer items at a time.")
        .because(ErrorCause::request_memory_limit);
  }
  size_ = bytes;
}

void MemoryClaim::take(std::uint64_t bytes) {
  taken_ += bytes;
  const auto by_all = allowance_.claimed_bytes_ += bytes;
  const auto by_database = usage_->claimed_bytes += bytes;
  if (by_all + by_database <= allowance_.settings_.max_request_memory()) return;
  give_back(bytes);
  throw Error::unavailable("Too many large requests and answers are in progress. Try again shortly.")
      .because(ErrorCause::request_memory_limit);
}

void MemoryClaim::give_back(std::uint64_t bytes) {
  if (bytes == 0) return;
  taken_ -= bytes;
  allowance_.claimed_bytes_ -= bytes;
  usage_->claimed_bytes -= bytes;
}

}  // namespace sectional
