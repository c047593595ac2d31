#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>

#include "base/read_mostly_mutex.hpp"
#include "server/access/session_token.hpp"
#include "server/shard/change_signal.hpp"

namespace sectional {

/// How many sessions `Logouts` remembers one by one. Past either count, a logout ends all sessions of its account,
/// which takes one record for the account.
struct LogoutLimits {
  std::size_t per_account = 2'000;
  std::size_t total = 20'000;
};

/// The sessions that have been logged out, each kept until its tokens have expired anyway. Any thread may call it.
///
/// A record is a key and a time. Its key says what has ended:
///
///     ACCOUNT/SESSION   that session
///     ACCOUNT@TIME      every session of the account that had started by then
///     @TIME             every token that had been issued by then. It replaces expired records, so that a longer
///                       `chttpd_auth/timeout` cannot bring their sessions back
///
/// A record is only ever added or removed, so nodes that do either at the same time cannot undo each other's logouts.
class Logouts {
 public:
  /// The new time of each changed key, in decimal milliseconds. A key without a value is removed.
  using Changes = std::map<std::string, std::optional<std::string>>;
  /// Makes changes durable, and has every node `adopt` them. It may block and throw.
  using Share = std::function<void(const Changes&)>;

  /// A standalone node keeps the records in `file`. Throws `std::runtime_error` if that is damaged.
  explicit Logouts(std::filesystem::path file, LogoutLimits limits = {});

  /// Stores the records through `share` instead of in the file. A member of a cluster calls it before it serves.
  void share_through(Share share) { share_ = std::move(share); }
  /// Carries the logouts from a node's standalone time into its cluster, as one `@TIME` record, and removes their file.
  /// It blocks.
  void hand_over();
  void adopt(const Changes& changes);

  bool has_ended(const SessionToken& token) const;
  /// Ends the session of a token whose signature is right. `life` is how long a token stays valid. It blocks, and
  /// throws if the logout could not be stored.
  void end(const SessionToken& token, WallTime now, std::chrono::milliseconds life);
  /// `callback` runs after each logout of that account, on the thread that adopts it. It must be brief.
  [[nodiscard]] ChangeSignal::Subscription subscribe(std::string_view name, std::function<void()> callback);

 private:
  using Records = std::map<std::string, WallTime>;

  static void apply(const Changes& changes, Records& records);
  /// These three need `mutex_` held.
  std::optional<WallTime> cut_off(const std::string& prefix) const;
  void move_cut_off(const std::string& prefix, WallTime time, Changes& changes) const;
  void sweep(WallTime expired_before, Changes& changes) const;
  void save(const Changes& changes);

  const std::filesystem::path file_;
  const LogoutLimits limits_;
  Share share_;
  const std::shared_ptr<ChangeSignal> signal_ = std::make_shared<ChangeSignal>();
  /// Serialises saves to the file. It is held from copying `records_` until the changes have been adopted.
  std::mutex file_mutex_;
  mutable ReadMostlyMutex mutex_;
  Records records_;
};

}  // namespace sectional
