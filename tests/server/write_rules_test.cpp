#include "server/commit/write_rules.hpp"

#include <catch2/catch.hpp>

#include "tests/support/temporary_folder.hpp"

namespace sectional {
namespace {

using Outcomes = std::vector<std::string>;

/// One shard of a partitioned database, written as a worker writes it.
class TestShard {
 public:
  /// The generation of each revision that was written, or the name of the error.
  Outcomes write(WriteRequest request, const DamagedDocuments& damaged = {}) {
    request.revs_limit = 1000;
    Batch batch(engine_);
    ShardWriter writer(store_, batch);
    const auto draw = [this](std::uint64_t count) { return std::exchange(next_, next_ + count); };
    const auto results = check_request(writer, request, damaged, {draw, {}, Policies()}).results;
    const auto last = writer.finish();
    batch.commit(Durability::logged);
    store_.set_last_sequence(last);
    Outcomes outcomes;
    for (const auto& result : results) {
      const auto* error = std::get_if<Error>(&result);
      outcomes.push_back(error != nullptr ? error->name() : std::to_string(std::get<Revision>(result).generation));
    }
    return outcomes;
  }

  std::optional<Document> document(const std::string& id) { return ShardReader(store_, budget_).document(id); }
  RevisionPath winner(const std::string& id) { return RevisionPath::of(document(id).value().revision); }
  Sequence last_sequence() const { return store_.last_sequence(); }

 private:
  TemporaryFolder folder_;
  Engine engine_{folder_.path, 8 << 20};
  ShardStore store_{engine_, ShardId{1}, true, 0};
  Budget budget_ = Budget::unlimited();
  Sequence next_ = 1;
};

Edit edit_to(std::string id, RevisionPath parent = {}, std::string body = "{}") {
  return {std::move(id), std::move(parent), false, std::move(body)};
}

Edit replicated(std::string id, RevisionPath path, std::string body = "{}") {
  return {std::move(id), std::move(path), false, std::move(body), EditMode::replicated};
}

const std::string kLargeBody = R"({"text":")" + std::string(200, 'x') + "\"}";

TEST_CASE("an edit is checked against the edits before it in its own request") {
  TestShard shard;
  CHECK(shard.write({{edit_to("p:a"), edit_to("p:a"), edit_to("p:b")}}) == Outcomes{"1", "conflict", "1"});
  const auto parent = shard.winner("p:a");
  CHECK(shard.write({{edit_to("p:a", parent), edit_to("p:a", parent)}}) == Outcomes{"2", "conflict"});
  CHECK(shard.last_sequence() == 3);
}

TEST_CASE("a deleted document comes back only by an edit that names no revision") {
  TestShard shard;
  shard.write({{edit_to("p:a")}});
  REQUIRE(shard.write({{{"p:a", shard.winner("p:a"), true, "{}"}}}) == Outcomes{"2"});
  CHECK(shard.write({{edit_to("p:a", shard.winner("p:a")), edit_to("p:a")}}) == Outcomes{"conflict", "3"});
}

TEST_CASE("a replicated revision that is stored already takes no sequence") {
  TestShard shard;
  shard.write({{replicated("p:a", {2, {"b", "a"}})}});
  CHECK(shard.write({{replicated("p:a", {2, {"b", "a"}}), replicated("p:a", {1, {"a"}})}}) == Outcomes{"2", "1"});
  CHECK(shard.last_sequence() == 1);
}

TEST_CASE("an edit whose document has changed since it was validated is a conflict") {
  TestShard shard;
  auto edit = replicated("p:a", {2, {"b", "a"}});
  edit.validated_against = Revision{};
  shard.write({{replicated("p:a", {1, {"a"}})}});
  CHECK(shard.write({{edit}}) == Outcomes{"conflict"});
  edit.validated_against = Revision{1, "a"};
  CHECK(shard.write({{edit}}) == Outcomes{"2"});
}

TEST_CASE("an atomic batch with one refused edit writes nothing") {
  TestShard shard;
  shard.write({{edit_to("p:a")}});
  CHECK(shard.write({.edits = {edit_to("p:b"), edit_to("p:a")}, .atomicity = Atomicity::all_or_nothing}) ==
        Outcomes{"aborted", "conflict"});
  CHECK_FALSE(shard.document("p:b"));
  CHECK(shard.last_sequence() == 1);
}

TEST_CASE("a full partition refuses only what makes it grow") {
  TestShard shard;
  const auto limited = [&](Edit edit, bool is_member = false) {
    return shard.write({.edits = {std::move(edit)}, .max_partition_size = 100, .is_by_partition_member = is_member})
        .at(0);
  };
  REQUIRE(limited(edit_to("p:a", {}, kLargeBody)) == "1");
  CHECK(limited(edit_to("p:b", {}, kLargeBody)) == "partition_overflow");
  CHECK(limited(edit_to("q:b", {}, kLargeBody)) == "1");
  CHECK(limited(replicated("p:c", {1, {"a"}}, kLargeBody), true) == "partition_overflow");
  CHECK(limited(replicated("p:c", {1, {"a"}}, kLargeBody)) == "1");
  CHECK(limited(edit_to("p:a", shard.winner("p:a"))) == "2");
}

TEST_CASE("a purge takes only a leaf, and the document with its last") {
  TestShard shard;
  shard.write({{replicated("p:a", {2, {"b", "a"}})}});
  const auto purge = [](RevisionPath path) { return Edit{"p:a", std::move(path), false, "", EditMode::purge}; };
  CHECK(shard.write({{purge({1, {"a"}}), purge({2, {"b"}})}}) == Outcomes{"not_found", "2"});
  CHECK_FALSE(shard.document("p:a"));
}

TEST_CASE("a stub of an attachment that the shard lacks is refused") {
  const std::string body =
      R"({"_attachments":{"f":{"content_type":"text/plain","revpos":1,"digest":"md5-x","length":1,"stub":true}}})";
  CHECK(TestShard().write({{edit_to("p:a", {}, body)}}) == Outcomes{"missing_stub"});
}

TEST_CASE("a damaged document fails its own edit alone") {
  const DamagedDocuments damaged{{"p:a", Error::corrupt("It is damaged.")}};
  CHECK(TestShard().write({{edit_to("p:a"), edit_to("p:b")}}, damaged) == Outcomes{"data_corruption", "1"});
}

}  // namespace
}  // namespace sectional
