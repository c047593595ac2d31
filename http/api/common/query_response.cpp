#include "http/api/common/query_response.hpp"

#include "base/on_exit.hpp"
#include "http/middleware/metering.hpp"
#include "http/middleware/query_description.hpp"
#include "query/index/stored_index.hpp"
#include "server/limits/running_queries.hpp"
#include "server/routing/prefetch.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

/// A longer answer is given up on the network thread, and made again on the pool.
constexpr std::size_t kBriefBytes = 128 * 1024;
/// A query of more partitions, or with a longer body, is seldom short, and a try on the network thread would be wasted.
constexpr std::size_t kMostBriefPartitions = 4;
constexpr std::size_t kMostBriefBodyBytes = 4096;
/// An answer starts with this much room, which spares it the first steps of growing.
constexpr std::size_t kFirstRoomBytes = 16 * 1024;
/// The size of a streamed piece. The status line waits for the first, so an error within it still gets its own status.
constexpr std::size_t kPieceBytes = 256 * 1024;
/// A stream that waits for its client closes its iterators this often, since they hold memtables and replaced files.
constexpr auto kLongestPin = 10s;
/// A query waits again only if its design document changed meanwhile.
constexpr int kMostIndexWaits = 16;
/// How often a query starts again because a node that it was reading from has gone.
constexpr int kMostRestarts = 4;

/// Appends output until `out` reaches `size` or the writer asks for a flush. A slow query also stops at `flush_at` if
/// it has any output. False once the writer has finished.
bool fill(ResultWriter& writer, std::string& out, std::size_t size, Deadline flush_at = Deadline::max()) {
  while (writer.write_next(out)) {
    if (out.size() >= size || writer.wants_flush()) return true;
    if (flush_at != Deadline::max() && !out.empty() && Clock::now() >= flush_at) return true;
  }
  return false;
}

void prepare(QuerySource& source, Request& request) {
  source.list(request.partitions);
  source.report_to(request.query);
}

/// Lets admins see and stop a query that is not short.
void list_as_running(Request& request, Clock::time_point started) {
  if (request.running) return;
  request.running = request.node.running_queries().add({std::string(request.log_id), started, describe_query(request)},
                                                       [&call = request.call] { call.stop(); });
}

class QueryStream final : public BodyStream {
 public:
  QueryStream(Request& request, Sequence arrival, std::string_view ending)
      : request_(request), ending_(ending), source_(request.database, request.scope, arrival, request.call.budget()) {
    prepare(source_, request);
  }

  Task<bool> start(const OpenQuery& open, std::string& out) {
    const bool more = co_await request_.call.offload([&](Budget& budget) {
      // If the query starts again, the time for which it has waited for a primary still does not count.
      const OnExit keep_deadline(
          [&] { budget.set_deadline(std::max(budget.deadline(), source_.budget().deadline())); });
      writer_ = open(source_);
      out.reserve(kFirstRoomBytes);
      if (!fill(*writer_, out, kPieceBytes, flush_time())) return false;
      writer_->validate_remaining();
      return true;
    });
    co_return pause(more, out);
  }

  Task<bool> produce(std::string& out) override {
    unpin_.reset();
    // A partition query's timeout covers its total work. A global query gets a fresh timeout for each piece.
    auto& budget = source_.budget();
    budget.set_deadline(request_.is_by_partition() ? budget.deadline() + (Clock::now() - paused_at_)
                                                   : Clock::now() + request_.time_limit());
    request_.call.budget().set_deadline(budget.deadline());
    const bool more = co_await request_.call.offload([&](Budget& /*budget*/) {
      try {
        return fill(*writer_, out, kPieceBytes, flush_time());
      } catch (const IndexBehind&) {
        throw Error::unavailable("An index that the answer needs is no longer there.");
      }
    });
    co_return pause(more, out);
  }

 private:
  Deadline flush_time() const {
    return request_.is_by_partition() ? Deadline::max() : Clock::now() + request_.time_limit() / 2;
  }

  bool pause(bool more, std::string& out) {
    paused_at_ = Clock::now();
    if (!more) {
      writer_.reset();
      out += ending_;
      return false;
    }
    unpin_ = request_.call.home().at(pinned_at_ + kLongestPin, [this] {
      source_.close_iterators();
      pinned_at_ = Clock::now();
    });
    return true;
  }

  Request& request_;
  std::string ending_;
  QuerySource source_;
  std::unique_ptr<ResultWriter> writer_;
  Clock::time_point pinned_at_ = Clock::now();
  Clock::time_point paused_at_;
  Executor::Timer unpin_;
};

/// Tries the query on the network thread. Returns the whole answer, or nothing if the query needs the pool.
std::optional<std::string> try_on_network_thread(Request& request, Sequence arrival, const OpenQuery& open,
                                                 cluster::Prefetch* prefetch) {
  if (must_give_way(request)) return std::nullopt;
  const OnExit charge([&request, began = Clock::now()] { charge_time(request, Clock::now() - began); });
  try {
    QuerySource source(request.database, request.scope, arrival, Budget::brief(request.call.budget().deadline()));
    prepare(source, request);
    if (prefetch != nullptr)
      cluster::RemoteSnapshot::of(request.database->shared(), source.budget())->prefetch = prefetch;
    std::string body;
    body.reserve(kFirstRoomBytes);
    if (fill(*open(source), body, kBriefBytes)) return std::nullopt;
    return body;
  } catch (const WouldBlock&) {
    return std::nullopt;
  }
}

/// The same for a query that nearly always needs other nodes. If one short read of them is all, it waits for that.
Task<std::optional<std::string>> try_with_prefetch(Request& request, Sequence arrival, const OpenQuery& open) {
  for (bool may_guess = true;; may_guess = false) {
    try {
      cluster::Prefetch prefetch(request.database->shared(), may_guess);
      auto body = try_on_network_thread(request, arrival, open, &prefetch);
      if (!body || !prefetch.is_wanted()) co_return body;
      Pending<void> fetched(request.call.home());
      prefetch.fetch(request.call.budget().deadline(), [deliver = fetched.deliver()] { deliver.result_of([] {}); });
      co_await fetched;
      co_return try_on_network_thread(request, arrival, open, &prefetch);
    } catch (const cluster::Prefetch::WrongGuess&) {
      continue;
    }
  }
}

class TextResult final : public ResultWriter {
 public:
  explicit TextResult(std::string text) : text_(std::move(text)) {}
  bool write_next(std::string& out) override {
    out += text_;
    return false;
  }

 private:
  std::string text_;
};

Task<Response> respond(Request& request, const OpenQuery& open, std::string_view ending, const AvoidWait* avoid_wait,
                       bool prefetches) {
  if (!request.named.empty()) co_await admit_partitions(request);
  const bool is_spread = !request.is_by_partition() && !request.database->shared()->context.is_standalone;
  auto arrival = request.database->arrival();
  const auto started = Clock::now();
  for (int waits = 0, restarts = 0; waits < kMostIndexWaits;) {
    IndexId behind{};
    try {
      std::optional<std::string> body;
      if (is_spread && prefetches) {
        body = co_await try_with_prefetch(request, arrival, open);
      } else if (request.partitions.size() <= kMostBriefPartitions &&
                 request.checked_body().text().size() <= kMostBriefBodyBytes &&
                 (!is_spread || request.database->layout()->places.size() == 1)) {
        body = try_on_network_thread(request, arrival, open, nullptr);
      }
      if (body) {
        request.database->index_uses().count(request.query.indexes);
        co_return Response{200, std::move(body->append(ending))};
      }
      list_as_running(request, started);
      Response response;
      auto stream = std::make_unique<QueryStream>(request, arrival, ending);
      const bool more = co_await stream->start(open, response.body);
      request.database->index_uses().count(request.query.indexes);
      if (more) response.rest = std::move(stream);
      co_return response;
    } catch (const IndexBehind& thrown) {
      behind = thrown.index;
    } catch (const Error& error) {
      if (error.cause() != ErrorCause::source_lost || ++restarts > kMostRestarts) throw;
      continue;
    }
    list_as_running(request, started);
    const OnExit note_wait([&request, since = Clock::now()] { request.index_wait += Clock::now() - since; });
    const auto scopes = request.scopes();
    if (avoid_wait != nullptr) {
      const bool starts_again = co_await (*avoid_wait)(behind);
      if (starts_again) continue;
    }
    // A repeated wait aims at the newest sequence: at `arrival`, an index may still be too far behind an atomic batch
    // for the batch to be read whole.
    auto newest = waits == 0 ? arrival : request.database->arrival();
    // Wait for a fixed sequence, since under constant writes an index may never reach its shard's latest change.
    if (newest == Database::kLatest) {
      newest = co_await request.call.attempt([&](Budget& budget) {
        Sequence last = 0;
        for (const auto& scope : scopes) last = std::max(last, request.database->update_sequence(scope, budget));
        return last;
      });
      arrival = std::min(arrival, newest);
    }
    try {
      co_await await_index(request.call, *request.database, scopes, behind, newest, request.call.budget().deadline());
    } catch (const Error& error) {
      // Retry once: when the store knows that it cannot write, the query may manage without the index's next step.
      if (waits > 0 ||
          (error.kind() != ErrorKind::insufficient_storage && error.cause() != ErrorCause::storage_failure))
        throw;
    }
    ++waits;
  }
  throw Error::unavailable("The query's design document keeps changing.");
}

}  // namespace

Task<Response> respond_with_query(Request& request, const OpenQuery& open, std::string_view ending,
                                  const AvoidWait* avoid_wait) {
  return respond(request, open, ending, avoid_wait, false);
}

Task<Response> respond_with_rows(Request& request, const OpenQuery& open, const AvoidWait* avoid_wait) {
  return respond(request, open, "\n", avoid_wait, true);
}

std::unique_ptr<ResultWriter> text_result(std::string text) {
  return std::make_unique<TextResult>(std::move(text));
}

}  // namespace sectional
