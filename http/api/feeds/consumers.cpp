#include "http/api/feeds/consumers.hpp"

#include "base/async/waits.hpp"
#include "base/timestamp.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/feeds/consumers.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kRecordInterval{1};
constexpr std::size_t kMostListedConsumers = 1000;

/// Records a live feed's latest place, a moment after it has moved. It lives on the feed's network thread.
class PlaceRecorder {
 public:
  PlaceRecorder(const Request& request, Consumer consumer) : request_(request), consumer_(std::move(consumer)) {}

  void move_to(Sequence reached) {
    if (std::exchange(consumer_.since, reached) == reached || std::exchange(is_due_, true)) return;
    timer_ = request_.call.home().at(Clock::now() + kRecordInterval, [this] {
      is_due_ = false;
      record_consumer(*request_.database, request_.author, consumer_, [] {});
    });
  }

 private:
  const Request& request_;
  Consumer consumer_;
  bool is_due_ = false;
  Executor::Timer timer_;
};

}  // namespace

Task<void> follow_consumer(Request& request, std::string name, Slice slice, std::optional<Sequence> since,
                           FeedOptions& feed) {
  check_consumer_name(name);
  if (!request.author.may_write_local)
    throw Error::forbidden("A `consumer` is kept as a checkpoint is, and you may not write local documents here.");
  if (!since)
    since = co_await request.call.attempt(
        [&](Budget& budget) { return request.database->update_sequence(request.scope, budget); });
  const Consumer consumer{std::move(name), slice, since.value()};
  // The feed is served even if the place cannot be stored.
  const Startable record = [&](std::function<void()> done) {
    record_consumer(*request.database, request.author, consumer, std::move(done));
  };
  co_await await_at_most(request.call.home(), kRecordInterval, record);
  if (feed.type != FeedType::continuous && feed.type != FeedType::eventsource) co_return;
  feed.on_round_end = [recorder = std::make_shared<PlaceRecorder>(request, consumer)](Sequence reached) {
    recorder->move_to(reached);
  };
}

namespace handlers {

Task<Response> list_consumers(Request& request) {
  return respond_with_json(request, [&request](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto& database = *request.database;
    json.begin_object().key("rows").begin_array();
    for (const auto& consumer : sectional::list_consumers(database, request.scope, kMostListedConsumers, budget)) {
      json.begin_object().member("name", consumer.name);
      if (consumer.slice.count > 1) json.member("slice", consumer.slice.text());
      const auto lag = lag_of(database, request.scope, consumer, budget);
      json.member("since", database.token(consumer.since, request.token_form())).member("pending", lag.changes);
      if (lag.is_estimate) json.member("estimated", true);
      json.member("last_seen", timestamp_text(consumer.seen)).end_object();
    }
    json.end_array().end_object();
  });
}

Task<Response> delete_consumer(Request& request) {
  const auto name = request.arguments.front();
  check_consumer_name(name);
  co_await request.call.offload(
      [&](Budget& budget) { forget_consumer(*request.database, request.scope, name, budget); });
  co_return Response::ok();
}

}  // namespace handlers
}  // namespace sectional
