#pragma once

#include <atomic>
#include <cstdint>

#include "server/limits/usage.hpp"

namespace sectional {

struct Settings;

/// Shares out `chttpd/max_request_memory` between the requests in progress. A database may claim no more than it leaves
/// free, so there is always some for the next one. Any thread may use it.
class MemoryAllowance {
 public:
  explicit MemoryAllowance(const Settings& settings) : settings_(settings) {}

 private:
  friend class MemoryClaim;

  const Settings& settings_;
  std::atomic<std::uint64_t> claimed_bytes_ = 0;
  /// The usage of the requests that name no database.
  Usage of_server_;
};

/// An estimate of the memory that a request's body or answer holds. A small claim touches no shared counter, and is
/// never refused. One thread uses it at a time.
class MemoryClaim {
 public:
  /// `usage` must outlive the claim. It is null for a request that names no database.
  MemoryClaim(MemoryAllowance& allowance, Usage* usage);
  ~MemoryClaim() { give_back(taken_); }
  MemoryClaim(const MemoryClaim&) = delete;
  MemoryClaim& operator=(const MemoryClaim&) = delete;

  /// Charges the claim to a database from here on. The claim must be empty.
  void assign_to(Usage& usage) { usage_ = &usage; }

  std::uint64_t size() const { return size_; }
  /// The largest size that one claim may have, in bytes.
  std::uint64_t most() const;
  /// Throws `too_large` for more than `most()`, and `service_unavailable` if too little is free. Shrinking never
  /// throws.
  void resize(std::uint64_t bytes);

 private:
  void take(std::uint64_t bytes);
  void give_back(std::uint64_t bytes);

  MemoryAllowance& allowance_;
  Usage* usage_;
  std::uint64_t size_ = 0;
  /// The bytes taken from the allowance: `size_`, rounded down to a multiple of `kStepBytes`.
  std::uint64_t taken_ = 0;
};

}  // namespace sectional
