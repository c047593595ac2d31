#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "cluster/replica/payload.hpp"

namespace sectional::cluster {

// What lets a write be sent again when its reply is lost, and still be carried out only once. Any thread may call
// either class.

class Directory;

/// Numbers the writes that this node sends, and knows which of them it still waits for.
class WriteNumbers {
 public:
  struct Taken {
    std::uint64_t number;
    std::uint64_t settled_below;
  };
  Taken take();
  /// Says that the write will not be sent again.
  void settle(std::uint64_t number);

 private:
  std::mutex mutex_;
  std::uint64_t last_ = 0;
  std::set<std::uint64_t> open_;
};

/// The receipts in the entries that this node's replicas have applied, for as long as their senders may ask. They are
/// in memory only, and take no more of it than the writes that are under way.
class Receipts {
 public:
  void add(std::vector<Receipt> receipts);
  std::optional<std::string> answer_to(WriteId id) const;
  /// Whether the write may have had a receipt that has been forgotten: its sender has its answer, or has left.
  bool may_have_forgotten(WriteId id) const;
  /// Forgets the senders that are no longer members.
  void sweep(const Directory& directory);

 private:
  struct OfSender {
    std::uint64_t settled_below = 0;
    std::map<std::uint64_t, std::string> answers;
  };
  mutable std::mutex mutex_;
  std::map<Session, OfSender> senders_;
  std::set<Session> forgotten_;
};

}  // namespace sectional::cluster
