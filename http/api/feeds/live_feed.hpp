#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "http/request/request.hpp"
#include "server/catalog/change_signal.hpp"

namespace sectional {

enum class FeedType { normal, longpoll, continuous, eventsource };

struct FeedOptions {
  FeedType type = FeedType::normal;
  /// How long it waits without a row before it ends. A heartbeat makes it wait for ever.
  std::chrono::milliseconds timeout{60'000};
  std::optional<std::chrono::milliseconds> heartbeat;

  /// Throws `bad_request`.
  static FeedOptions parse(const Options& options);
};

/// How far a feed has got. A round's writer updates it as it writes its last part.
struct FeedProgress {
  /// Nothing stands for `now`.
  std::optional<Sequence> since;
  /// `since` as clients see it, once a round has ended.
  std::string token;
  std::uint64_t rows = 0;
  bool ended = false;
  /// Of the last row or heartbeat, or else of the feed's start.
  Clock::time_point sent_at = Clock::now();
};

/// Writes one round of a feed in its type's form.
class FeedRound {
 public:
  /// `is_last` says that the feed ends with this round, rows or not.
  FeedRound(FeedType type, FeedProgress& progress, bool is_last)
      : type_(type), progress_(progress), is_last_(is_last) {}

  /// The feed's rows so far, this round's too.
  std::uint64_t rows() const { return progress_.rows + written_; }
  /// Between two rows.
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

/// Answers with a round from `progress.since` on.
using RunRound = std::function<Task<Response>(FeedProgress& progress, bool is_last)>;

/// Answers with a feed: a round now, and another each time that `signal` tells of a change in the request's scope.
/// Between rounds it holds no thread and no snapshot. It ends when its client hangs up, and in place of a round or a
/// heartbeat once its caller has lost the right to it.
Task<Response> respond_with_feed(Request& request, ChangeSignal& signal, const FeedOptions& options,
                                 std::optional<Sequence> since, const RunRound& run_round);

}  // namespace sectional
