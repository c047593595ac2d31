#include "server/replica/write_queue.hpp"

#include <catch2/catch.hpp>

#include <deque>

#include "storage/shard/keys.hpp"
#include "tests/support/manual_time.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

/// A primary's queue on a real store. Its entries commit only when the test says so, and a follower applies them too.
class TestPrimary {
 public:
  /// Returns where the write's outcome will be: the generation of its revision, or the name of its error.
  const std::string& submit(Edit edit, WriteId id = {}, std::optional<EtcdRevision> in_doubt_since = {}) {
    auto& outcome = outcomes_.emplace_back("unanswered");
    WriteRequest request{{std::move(edit)}, 1000};
    queue.add(
        std::make_shared<Write>(Write{
            .request = std::move(request), .id = id, .settled_below = settled_below, .in_doubt_since = in_doubt_since}),
        [&outcome](Reply reply) {
          if (std::holds_alternative<Refusal>(reply.outcome)) return void(outcome = "refused");
          const auto* answer = reply.answer_to<Write>();
          const auto result = answer != nullptr ? answer->results.at(0) : EditResult(std::get<Error>(reply.outcome));
          const auto* error = std::get_if<Error>(&result);
          outcome = error != nullptr ? error->name() : std::to_string(std::get<Revision>(result).generation);
        });
    return outcome;
  }

  /// Whether the waiting writes made an entry.
  bool start(bool is_logged = true) {
    std::vector<const Batch*> earlier;
    earlier.reserve(in_flight.size());
    for (const auto& entry : in_flight) earlier.push_back(entry.batch.get());
    // Without the cache, the counters too must be read through the batches in flight.
    counters_.clear();
    auto entry =
        queue.start({primary_, counters_, earlier, applied_time, is_logged, ReserveShare::none, has_receipts_since});
    if (entry) in_flight.push_back(std::move(*entry));
    return entry.has_value();
  }

  void commit_oldest() {
    Batch both(engine_);
    both.include(*in_flight.front().batch);
    ShardWriter writer(follower_, both);
    auto fields = decode_payload(*in_flight.front().payload);
    writer.set_time(wall_time(fields.commit_time));
    for (auto& mutation : fields.mutations) writer.apply(std::move(mutation));
    receipts.add(std::move(fields.receipts));
    writer.finish();
    both.commit(Durability::logged);
    in_flight.pop_front();
    queue.finish(std::nullopt);
  }

  /// The revision that the newest entry in flight ends with.
  RevisionPath newest_path() const {
    return RevisionPath::of(
        std::get<RevisionMutation>(decode_payload(*in_flight.back().payload).mutations.back()).path.newest());
  }

  Counters counters(const Scope& scope) { return ShardReader(primary_, budget_).counters(scope); }

  bool are_replicas_identical() {
    return std::ranges::all_of(
        std::array{Family::documents, Family::changes, Family::history, Family::indexes},
        [this](Family family) { return keys_of(primary_, family) == keys_of(follower_, family); });
  }

 private:
  std::map<std::string, std::string> keys_of(const ShardStore& store, Family family) {
    Reader reader(engine_, budget_);
    Cursor cursor(reader, family, keys::shard(store.id()));
    std::map<std::string, std::string> all;
    for (cursor.seek(KeyRange::all()); cursor.next();) all.emplace(cursor.key(), cursor.value());
    return all;
  }

  TemporaryFolder folder_;
  Engine engine_{folder_.path, 8 << 20};
  ShardStore primary_{engine_, ShardId{1}, true, 0};
  ShardStore follower_{engine_, ShardId{2}, true, 0};
  CounterCache counters_;
  Budget budget_ = Budget::unlimited();
  Sequencer sequencer_{true};
  std::atomic<std::size_t> queued_bytes_ = 0;
  std::deque<std::string> outcomes_;

 public:
  ManualTime time;
  std::int64_t applied_time = 0;
  std::uint64_t settled_below = 0;
  EtcdRevision has_receipts_since = 0;
  Receipts receipts;
  WriteQueue queue{sequencer_, receipts, time, queued_bytes_};
  std::deque<PreparedEntry> in_flight;
};

TEST_CASE("a write is checked against the entries in flight, and leaves what a follower gets from the log") {
  TestPrimary primary;
  const auto& created = primary.submit({"p:a", {}, false, "{}"});
  REQUIRE(primary.start());
  const auto& updated = primary.submit({"p:a", primary.newest_path(), false, R"({"n":2})"});
  REQUIRE(primary.start());
  const auto& deleted = primary.submit({"p:a", primary.newest_path(), true, "{}"});
  const auto& other = primary.submit({"p:b", {}, false, "{}"});
  REQUIRE(primary.start());
  CHECK(primary.counters(Scope()).last_sequence == 0);

  primary.commit_oldest();
  CHECK(std::vector{created, updated} == std::vector<std::string>{"1", "unanswered"});
  primary.commit_oldest();
  primary.commit_oldest();
  CHECK(std::vector{updated, deleted, other} == std::vector<std::string>{"2", "3", "1"});
  const auto counters = primary.counters(PartitionKey::parse("p"));
  CHECK(std::vector{counters.documents, counters.deleted, counters.last_sequence} ==
        std::vector<std::uint64_t>{1, 1, 4});
  CHECK(primary.are_replicas_identical());
}

TEST_CASE("what no entry in flight has touched is read from the store") {
  TestPrimary primary;
  primary.submit({"oak:a", {}, false, "{}"});
  REQUIRE(primary.start());
  const auto stored = primary.newest_path();
  primary.commit_oldest();

  primary.submit({"elm:a", {}, false, "{}"});
  REQUIRE(primary.start());
  const auto& again = primary.submit({"oak:a", {}, false, R"({"n":1})"});
  const auto& updated = primary.submit({"oak:a", stored, false, R"({"n":2})"});
  primary.submit({"oak:b", {}, false, "{}"});
  REQUIRE(primary.start());
  primary.commit_oldest();
  primary.commit_oldest();
  CHECK(std::vector{again, updated} == std::vector<std::string>{"conflict", "2"});
  CHECK(primary.counters(PartitionKey::parse("oak")).documents == 2);
  CHECK(primary.are_replicas_identical());
}

TEST_CASE("a conflict with an entry in flight is reported only once that entry has committed") {
  TestPrimary primary;
  primary.submit({"p:a", {}, false, "{}"});
  REQUIRE(primary.start());
  const auto& second = primary.submit({"p:a", {}, false, R"({"n":2})"});
  CHECK_FALSE(primary.start());
  CHECK(second == "unanswered");

  SECTION("it commits") {
    primary.commit_oldest();
    CHECK(second == "conflict");
  }
  SECTION("its outcome is unknown") {
    primary.queue.finish(WriteQueue::unknown_outcome());
    CHECK(second == "service_unavailable");
  }
}

TEST_CASE("a write that is sent again is carried out once, and gets its first answer") {
  TestPrimary primary;
  const Edit edit{"p:a", {}, false, "{}"};
  const WriteId id{Session{7}, 1};
  primary.submit(edit, id);
  REQUIRE(primary.start());
  CHECK(primary.submit(edit, id, 5) == "refused");
  primary.commit_oldest();

  const auto& repeated = primary.submit(edit, id, 5);
  const auto& of_another = primary.submit(edit, {Session{8}, 1});
  CHECK_FALSE(primary.start());
  CHECK(std::vector{repeated, of_another} == std::vector<std::string>{"1", "conflict"});
}

TEST_CASE("a write in doubt is carried out only where its receipt could not be missing") {
  TestPrimary primary;
  primary.has_receipts_since = 6;
  const auto& too_early = primary.submit({"p:a", {}, false, "{}"}, {Session{7}, 1}, 5);
  const auto& covered = primary.submit({"p:b", {}, false, "{}"}, {Session{7}, 2}, 6);
  REQUIRE(primary.start());
  primary.commit_oldest();
  CHECK(std::vector{too_early, covered} == std::vector<std::string>{"service_unavailable", "1"});
  CHECK(primary.counters(Scope()).documents == 1);
}

TEST_CASE("receipts are forgotten once their sender has its answers, and a late duplicate is still not carried out") {
  TestPrimary primary;
  for (const std::uint64_t number : {1U, 3U}) {
    primary.settled_below = number;
    primary.submit({"p:" + std::to_string(number), {}, false, "{}"}, {Session{7}, number});
    REQUIRE(primary.start());
    primary.commit_oldest();
  }
  CHECK_FALSE(primary.receipts.answer_to({Session{7}, 1}));
  CHECK(primary.receipts.answer_to({Session{7}, 3}));
  primary.submit({"p:2", {}, false, "{}"}, {Session{7}, 2});
  CHECK_FALSE(primary.start());
}

TEST_CASE("a purge shares the log with no other entry in flight") {
  TestPrimary primary;
  primary.submit({"p:a", {}, false, "{}"});
  REQUIRE(primary.start());
  const auto& purged = primary.submit({"p:a", primary.newest_path(), false, "", EditMode::purge});
  CHECK_FALSE(primary.queue.can_start());
  primary.commit_oldest();
  REQUIRE(primary.start());
  primary.submit({"p:b", {}, false, "{}"});
  CHECK_FALSE(primary.queue.can_start());
  primary.commit_oldest();
  CHECK(purged == "1");
  CHECK(primary.queue.can_start());
  CHECK(primary.are_replicas_identical());
}

TEST_CASE("an entry's commit time is the clock's, unless the log has a later one") {
  TestPrimary primary;
  auto commit_time = [&, count = 0]() mutable {
    primary.submit({"p:" + std::to_string(++count), {}, false, "{}"});
    REQUIRE(primary.start());
    return decode_payload(*primary.in_flight.back().payload).commit_time;
  };
  const auto first = commit_time();
  CHECK(first == primary.time.wall().time_since_epoch().count());
  primary.time.advance(5ms);
  CHECK(commit_time() == first + 5);
  primary.time.advance(-1s);
  CHECK(commit_time() == first + 5);
  primary.applied_time = first + 60'000;
  CHECK(commit_time() == first + 60'000);
}

TEST_CASE("an entry that no log keeps is not encoded") {
  TestPrimary primary;
  primary.submit({"p:a", {}, false, "{}"});
  REQUIRE(primary.start(false));
  CHECK(primary.in_flight.front().payload == nullptr);
  CHECK(primary.in_flight.front().effects.last_sequence == 1);
}

TEST_CASE("writes that have waited for ten seconds fail, whether they have been sent or not") {
  TestPrimary primary;
  const auto& sent = primary.submit({"p:a", {}, false, "{}"});
  REQUIRE(primary.start());
  primary.time.advance(5s);
  const auto& waiting = primary.submit({"p:b", {}, false, "{}"});
  primary.time.advance(4s);
  primary.queue.expire();
  CHECK(sent == "unanswered");
  primary.time.advance(2s);
  primary.queue.expire();
  CHECK(std::vector{sent, waiting} == std::vector<std::string>{"service_unavailable", "unanswered"});
  primary.time.advance(5s);
  primary.queue.expire();
  CHECK(waiting == "service_unavailable");
  CHECK_FALSE(primary.queue.has_waiting());
}

}  // namespace

}  // namespace sectional::cluster
