#include <catch2/catch.hpp>

#include "query/index/index_step.hpp"
#include "server/replica/kept_answers.hpp"
#include "server/shard/shard_compaction.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

/// A primary whose clock and whose unique index on `key` move only when the test says so.
class SteppedShard {
 public:
  /// The generation of the first edit's revision, or the name of its error.
  std::string write(WriteRequest request) {
    request.revs_limit = revs_limit;
    request.max_document_size = 1000;
    const auto draw = [this](std::uint64_t count) { return std::exchange(next_, next_ + count); };
    const Policies policies;
    const CommitContext context{draw, [](const Mutation&) {}, policies, &*keys_};
    keys_->begin_entry();
    WriteAnswer answer;
    commit([&](ShardWriter& writer) {
      answer = request.idempotency ? cluster::check_request_once(writer, request, context)
                                   : check_request(writer, request, {}, context);
    });
    keys_->end_entry(store_.last_sequence());
    const auto* error = answer.error();
    return error != nullptr ? error->name() : std::to_string(std::get<Revision>(answer.results.front()).generation);
  }

  /// Lets the index read this many documents.
  /// Takes one step, and those that build the summaries if they come next.
  void index(std::size_t documents = 100) {
    while (advance_index(store_, *indexes_->front(), documents).state.phase == IndexState::Phase::summarising) continue;
  }
  void change_primary() { keys_.emplace(indexes_, store_, store_.last_sequence()); }

  void forget_old_answers() {
    const auto apply = [this](std::vector<Mutation> mutations) {
      commit([&](ShardWriter& writer) {
        for (auto& mutation : mutations) writer.apply(std::move(mutation));
      });
    };
    forget_answers(apply, store_, Scope(), now - KeptAnswer::kLifetime, std::atomic<bool>());
  }
  std::uint64_t answer_bytes() { return ShardReader(store_, budget_).counters(PartitionKey::parse("p")).answer_bytes; }

  WallTime now = wall_time(1'000'000'000'000);
  std::uint64_t revs_limit = 1000;

 private:
  void commit(const std::function<void(ShardWriter&)>& change) {
    Batch batch(engine_);
    ShardWriter writer(store_, batch);
    writer.set_time(now);
    change(writer);
    store_.set_last_sequence(writer.finish());
    batch.commit(Durability::logged);
  }

  TemporaryFolder folder_;
  Engine engine_{folder_.path, 8 << 20};
  ShardStore store_{engine_, ShardId{1}, true, 0};
  Budget budget_ = Budget::unlimited();
  Sequence next_ = 1;
  const std::shared_ptr<const UniqueIndexes> indexes_ = std::make_shared<UniqueIndexes>(
      UniqueIndexes{mango::parse_json_index(JsonView(R"({"map":{"fields":{"key":"asc"}}})"), true)});
  std::optional<UniqueKeys> keys_{std::in_place, indexes_, store_, 0};
};

WriteRequest upsert_of(std::string id, std::string_view operators) {
  const auto change = update::Patch::parse(JsonView(operators), update::Patch::Format::operators, 256);
  return {.edits = {{.id = std::move(id), .operation = 0}},
          .operations = {{update::Operation::Kind::patch, change, {}, true}},
          .salt = "salt"};
}

constexpr std::string_view kTakeKey = R"({"$set":{"key":1}})";
constexpr std::string_view kAddOne = R"({"$inc":{"n":1}})";

TEST_CASE("a key is taken whether the index has its document, has skipped it, or has yet to read it") {
  SteppedShard shard;
  shard.index();
  CHECK(shard.write(upsert_of("p:a", kTakeKey)) == "1");
  CHECK(shard.write(upsert_of("p:b", kTakeKey)) == "duplicate_key");
  shard.write(upsert_of("p:other", kAddOne));
  shard.write(upsert_of("p:a", kAddOne));
  shard.index(1);
  CHECK(shard.write(upsert_of("p:b", kTakeKey)) == "duplicate_key");
  shard.index();
  CHECK(shard.write(upsert_of("p:b", kTakeKey)) == "duplicate_key");
  shard.write(upsert_of("p:a", R"({"$unset":{"key":1}})"));
  CHECK(shard.write(upsert_of("p:b", kTakeKey)) == "1");
}

TEST_CASE("a new primary gives out no key until the index has what came before") {
  SteppedShard shard;
  shard.index();
  shard.write(upsert_of("p:a", kTakeKey));
  shard.change_primary();
  CHECK(shard.write(upsert_of("p:b", kTakeKey)) == "service_unavailable");
  CHECK(shard.write(upsert_of("p:keyless", kAddOne)) == "1");
  shard.index();
  CHECK(shard.write(upsert_of("p:b", kTakeKey)) == "duplicate_key");
}

TEST_CASE("an answer is kept for 24 hours, and then erased") {
  SteppedShard shard;
  auto request = upsert_of("p:a", kAddOne);
  request.idempotency = {"key", "request", PartitionKey::parse("p"), 0};
  CHECK(shard.write(request) == "1");
  shard.now += 24h - 1ms;
  shard.forget_old_answers();
  CHECK(shard.write(request) == "1");
  shard.now += 1ms;
  CHECK(shard.write(request) == "2");
  CHECK(shard.answer_bytes() > 0);
  shard.now += 25h;
  shard.forget_old_answers();
  CHECK(shard.answer_bytes() == 0);
}

TEST_CASE("a marked request changes a document once, and fails where the history can no longer tell") {
  SteppedShard shard;
  shard.revs_limit = 5;
  shard.write(upsert_of("p:a", kAddOne));
  auto marked = upsert_of("p:a", kAddOne);
  marked.mark = "0123456789abcd";
  marked.edits.front().seen_generation = 1;
  shard.write(upsert_of("p:a", kAddOne));
  CHECK(shard.write(marked) == "3");
  for (int edits = 0; edits < 4; ++edits) shard.write(upsert_of("p:a", kAddOne));
  CHECK(shard.write(marked) == "3");
  shard.write(upsert_of("p:a", kAddOne));
  CHECK(shard.write(marked) == "conflict");
}

}  // namespace
}  // namespace sectional
