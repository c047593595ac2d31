#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <set>

#include "http/request/request.hpp"
#include "server/shard/change_signal.hpp"

namespace sectional {

enum class FeedType { normal, longpoll, continuous, eventsource };

struct FeedOptions {
  FeedType type = FeedType::normal;
  /// How long the feed waits without a row before it ends. With a heartbeat, it waits for ever.
  std::chrono::milliseconds timeout{60'000};
  std::optional<std::chrono::milliseconds> heartbeat;
  /// If set, no other documents can have rows, so their changes do not wake the feed. It must outlive the feed.
  const std::set<std::string, std::less<>>* only_ids = nullptr;
  /// If set, it is told where each round has ended that does not end the feed.
  std::function<void(Sequence)> on_round_end;

  /// Throws `bad_request`.
  static FeedOptions parse(const Options& options);
};

/// How far a feed has got. A round's writer updates it as it writes its last part.
struct FeedProgress {
  /// The sequence after which the next round starts. Unset means `since=now`.
  std::optional<Sequence> since;
  /// `since` as clients see it, once a round has ended.
  std::string token;
  std::uint64_t rows = 0;
  bool ended = false;
  /// When the last row or heartbeat was sent, or when the feed started if none has been.
  Clock::time_point sent_at = Clock::now();
  /// Whether a document has been erased that the client may have, and whose deletion it has not been shown.
  bool has_missed_deletions = false;
};

/// Frames the rows of one round in the format of the feed's type. A round is one read of what is new since the last.
class FeedRound {
 public:
  /// `is_last` says that the feed ends with this round, rows or not.
  FeedRound(FeedType type, FeedProgress& progress, bool is_last)
      : type_(type), progress_(progress), is_last_(is_last) {}

  /// How many rows the feed has written, including this round's.
  std::uint64_t rows() const { return progress_.rows + written_; }
  /// Call it only between rows.
  void write_heartbeat(std::string& out);
  void begin_row(std::string& out);
  void end_row(std::string& out, std::string_view token) const;
  /// Ends the round at `reached`, and the feed too if it is `complete` or its type says so.
  void finish(std::string& out, Sequence reached, std::string_view token, std::uint64_t pending, bool complete);

 private:
  FeedType type_;
  FeedProgress& progress_;
  bool is_last_;
  std::uint64_t written_ = 0;
};

/// Runs one round, starting after `progress.since`, and returns its output as a response.
using RunRound = std::function<Task<Response>(FeedProgress& progress, bool is_last)>;

/// Responds with a feed: one round now, and another each time that `signal` reports a change in the request's scope.
/// Between rounds the feed holds no thread and no snapshot. It ends when its client hangs up. It also checks its
/// caller's rights before each round or heartbeat, and ends if they are gone.
Task<Response> respond_with_feed(Request& request, ChangeSignal& signal, const FeedOptions& options,
                                 std::optional<Sequence> since, const RunRound& run_round);

}  // namespace sectional
