#include "http/api/feeds/live_feed.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/middleware/access_recheck.hpp"
#include "server/catalog/database.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLongestWait{60'000};
constexpr milliseconds kRetryDelay{250};
/// How many consecutive rounds may time out. A paused primary causes one or two timeouts; more are the query's fault.
constexpr int kMostTimeoutsInRow = 2;
constexpr std::string_view kResultsHead = "{\"results\":[\n";

milliseconds parse_wait(const std::string& text, const std::string& name) {
  const auto count = parse_integer<std::int64_t>(text);
  if (!count || *count < 0) throw Error::bad_request("Invalid " + name + " value. Expecting a number of milliseconds.");
  return std::min(milliseconds(*count), kLongestWait);
}

/// Wakes a sleeping feed, and records whether its scope has changed since the round began. Any thread may set `posted`;
/// only the feed's network thread uses the rest.
struct Wakeup {
  std::atomic<bool> posted = false;
  bool changed = false;
  std::coroutine_handle<> sleeper;

  void wake() {
    if (sleeper) std::exchange(sleeper, {}).resume();
  }
};

struct Sleep : std::suspend_always {
  explicit Sleep(Wakeup& on) : wakeup(on) {}
  void await_suspend(std::coroutine_handle<> sleeper) { wakeup.sleeper = sleeper; }
  Wakeup& wakeup;
};

class LiveFeed final : public WaitingStream {
 public:
  LiveFeed(Request& request, AccessRecheck access, ChangeSignal& signal, const FeedOptions& options,
           std::optional<Sequence> since, RunRound run_round)
      : request_(request),
        access_(std::move(access)),
        signal_(signal),
        options_(options),
        run_round_(std::move(run_round)),
        progress_{since} {
    if (options.type == FeedType::normal) return;
    const auto wake = [wakeup = wakeup_, &home = request.call.home()] {
      if (wakeup->posted.exchange(true)) return;
      home.post([wakeup] {
        wakeup->posted = false;
        wakeup->changed = true;
        wakeup->wake();
      });
    };
    subscription_ = options.only_ids != nullptr ? signal.subscribe_to_ids(*options.only_ids, wake)
                                                : signal.subscribe(request.scope, wake);
    logout_subscription_ = access_.on_logout(wake);
  }

  /// Starts a round, and appends its first piece. False if the feed has ended.
  Task<bool> run_round(std::string& out) {
    wakeup_->changed = false;
    retry_at_ = Deadline::max();
    request_.reset_deadline();
    auto response = co_await run_round_(progress_, is_last());
    timeouts_ = 0;
    rest_ = std::move(response.rest);
    out += response.body;
    co_return rest_ || end_round(out);
  }

  Task<bool> produce(std::string& out) override {
    if (rest_) co_return co_await continue_round(out);
    const auto beat_at = options_.heartbeat ? progress_.sent_at + *options_.heartbeat : Deadline::max();
    if (!wakeup_->changed && !hung_up_) {
      // An idle feed keeps no buffer from a long round.
      out.shrink_to_fit();
      const auto wake_at = std::min({beat_at, give_up_at(), retry_at_, access_.ends_at()});
      const auto timer = request_.call.home().at(wake_at, [wakeup = wakeup_] { wakeup->wake(); });
      Sleep sleep(*wakeup_);
      co_await sleep;
    }
    if (hung_up_ || has_lost_lease()) co_return end_early(out);
    try {
      const bool allowed = co_await access_.holds();
      if (!allowed) co_return end_early(out);
      if (Clock::now() < beat_at) co_return co_await run_round(out);
    } catch (const Error& error) {
      if (!is_survivable(error)) throw;
      if (is_last()) co_return end_early(out);
      wakeup_->changed = false;
      retry_at_ = Clock::now() + kRetryDelay;
      if (Clock::now() < beat_at) co_return true;
    }
    FeedRound(options_.type, progress_, false).write_heartbeat(out);
    co_return true;
  }

  void stop_waiting() override {
    hung_up_ = true;
    // Waking may destroy the feed.
    const auto wakeup = wakeup_;
    wakeup->wake();
  }

 private:
  bool is_last() const { return options_.type == FeedType::normal || signal_.closed() || Clock::now() >= give_up_at(); }

  /// A node without its lease no longer learns of revoked rights, so its feeds must end.
  bool has_lost_lease() const { return !request_.node.cluster().has_lease(); }

  /// Whether the feed can survive this error. A shard can be gone or between two primaries, and a round
  /// that fails for that reason has written nothing.
  bool is_survivable(const Error& error) {
    if (request_.database && request_.database->is_deleted()) return true;
    return error.kind() == ErrorKind::unavailable ||
           (error.cause() == ErrorCause::time_limit && ++timeouts_ <= kMostTimeoutsInRow);
  }

  Task<bool> continue_round(std::string& out) {
    // A slow reader can keep a round open, so check again for each piece. A round cannot end cleanly midway, so throw.
    if (options_.type != FeedType::normal) {
      if (has_lost_lease()) throw Error::unavailable("This node has lost its lease.");
      const bool allowed = co_await access_.holds();
      if (!allowed) throw Error::forbidden("The caller has lost the right to this feed.");
    }
    const bool more = co_await rest_->produce(out);
    if (!more) rest_.reset();
    co_return more || end_round(out);
  }

  /// Ends the feed where its last round ended, as its timeout would, and reads nothing more.
  bool end_early(std::string& out) {
    const auto reached = progress_;
    FeedRound(options_.type, progress_, true).finish(out, reached.since.value_or(0), reached.token, 0, true);
    out += '\n';
    return false;
  }

  Deadline give_up_at() const { return options_.heartbeat ? Deadline::max() : progress_.sent_at + options_.timeout; }

  bool end_round(std::string& out) {
    if (progress_.ended) return false;
    if (options_.on_round_end) options_.on_round_end(progress_.since.value_or(0));
    // Drop the line break that ends a response: in the middle of a feed it would read as a heartbeat.
    out.pop_back();
    return true;
  }

  Request& request_;
  AccessRecheck access_;
  ChangeSignal& signal_;
  const FeedOptions options_;
  const RunRound run_round_;
  FeedProgress progress_;
  bool hung_up_ = false;
  int timeouts_ = 0;
  Deadline retry_at_ = Deadline::max();
  std::unique_ptr<BodyStream> rest_;
  const std::shared_ptr<Wakeup> wakeup_ = std::make_shared<Wakeup>();
  ChangeSignal::Subscription subscription_;
  ChangeSignal::Subscription logout_subscription_;
};

}  // namespace

FeedOptions FeedOptions::parse(const Options& options) {
  FeedOptions feed;
  const auto type = options.text({"feed"}).value_or("normal");
  if (type == "longpoll") {
    feed.type = FeedType::longpoll;
  } else if (type == "continuous" || type == "live") {
    feed.type = FeedType::continuous;
  } else if (type == "eventsource") {
    feed.type = FeedType::eventsource;
  } else if (type != "normal") {
    throw Error::bad_request("Supported `feed` types: normal, continuous, live, longpoll, eventsource");
  }
  if (const auto timeout = options.text({"timeout"})) feed.timeout = parse_wait(*timeout, "timeout");
  if (const auto heartbeat = options.text({"heartbeat"}); heartbeat && heartbeat != "false") {
    feed.heartbeat =
        std::max(milliseconds(1), heartbeat == "true" ? kLongestWait : parse_wait(*heartbeat, "heartbeat"));
  }
  return feed;
}

void FeedRound::write_heartbeat(std::string& out) {
  out += type_ == FeedType::eventsource ? "event: heartbeat\ndata: \n\n" : "\n";
  progress_.sent_at = Clock::now();
}

void FeedRound::begin_row(std::string& out) {
  if (type_ == FeedType::eventsource) {
    out += "data: ";
  } else if (type_ != FeedType::continuous) {
    out += written_ == 0 ? kResultsHead : ",\n";
  }
  ++written_;
}

void FeedRound::end_row(std::string& out, std::string_view token) const {
  if (type_ == FeedType::continuous) out += '\n';
  if (type_ == FeedType::eventsource) out.append("\nid: ").append(json_string(token)).append("\n\n");
}

void FeedRound::finish(std::string& out, Sequence reached, std::string_view token, std::uint64_t pending,
                       bool complete) {
  const bool in_results = type_ == FeedType::normal || type_ == FeedType::longpoll;
  const bool ends = is_last_ || complete || (in_results && written_ > 0);
  progress_ = {reached,
               std::string(token),
               rows(),
               ends,
               written_ > 0 ? Clock::now() : progress_.sent_at,
               progress_.has_missed_deletions};
  if (!ends || type_ == FeedType::eventsource) return;
  if (in_results) out.append(written_ == 0 ? kResultsHead : "").append("\n],\n");
  if (!in_results) out += '{';
  JsonWriter json(out);
  json.member("last_seq", token).member("pending", pending);
  if (progress_.has_missed_deletions) json.member("missed_deletions", true);
  json.end_object();
}

Task<Response> respond_with_feed(Request& request, ChangeSignal& signal, const FeedOptions& options,
                                 std::optional<Sequence> since, const RunRound& run_round) {
  auto access = co_await AccessRecheck::of(request);
  auto feed = std::make_unique<LiveFeed>(request, std::move(access), signal, options, since, run_round);
  Response response;
  const bool more = co_await feed->run_round(response.body);
  if (more) response.rest = std::move(feed);
  // A long poll that has to wait seldom brings more than a few rows.
  response.stays_plain = options.type == FeedType::longpoll && response.body.empty();
  if (options.type == FeedType::eventsource) {
    response.content_type = "text/event-stream";
    response.add_header("Cache-Control", "no-cache");
  }
  co_return response;
}

}  // namespace sectional
