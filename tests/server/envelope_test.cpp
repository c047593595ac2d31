#include "server/peers/envelope.hpp"

#include <catch2/catch.hpp>

#include <random>

#include "cluster/replica/payload.hpp"

namespace sectional::cluster {
namespace {

const ShardNames kShards{"db", "uuid", {ShardNumber{3}}};

Request read_of(read::Any operation) {
  return Read{kShards, {}, 0, std::make_shared<const read::Any>(std::move(operation))};
}

Request sample_write() {
  Edit edit{"oak:1", {2, {"b", "a"}}, false, R"({"n":1})", EditMode::replicated};
  edit.blobs["digest"] = {"digest", {"name", 7}, std::string("\0\xff", 2)};
  return Write{kShards, WriteKind::edits, {{edit}, 1000, 5, true, PartitionKey::parse("oak")}, {DiscardHistory{}}, 9};
}

Request sample_search(int depth) {
  search::Query query{search::TermQuery{"field", "term"}, 2};
  while (depth-- > 0) query = {search::BooleanQuery{{std::move(query)}}};
  return read_of(read::FindHits{1, {std::move(query)}, {{{search::SortField::By::distance}}}});
}

Reply sample_revisions() {
  RevisionsReply revisions;
  revisions.tree.merge({3, {"c", "b", "a"}}, false, 7);
  revisions.found.push_back({{"oak:1", {3, "c"}}, {3, {"c"}}, {Availability::missing}});
  return {Answer(std::move(revisions))};
}

Request passed(const Request& request) {
  return decode_request(encode_request(NodeId{1}, 2, request)).request;
}

TEST_CASE("a write reaches another node as it was sent") {
  const auto write = std::get<Write>(passed(sample_write()));
  const auto& edit = write.request.edits.at(0);
  CHECK(write.shards.numbers == kShards.numbers);
  CHECK(write.request.local_owner->text() == "oak");
  CHECK(edit.mode == EditMode::replicated);
  CHECK(edit.revisions.hashes == std::vector<std::string>{"b", "a"});
  CHECK(edit.blobs.at("digest").tail == std::string("\0\xff", 2));
  CHECK_FALSE(edit.validated_against);
  CHECK(std::holds_alternative<DiscardHistory>(write.changes.at(0)));
}

TEST_CASE("a zero differs from no value, and an answer of nothing from no answer") {
  CHECK(std::get<Read>(passed(read_of(read::Hold{}))).milliseconds == 0U);
  auto reply = decode_reply(encode_reply({Answer(std::optional<Document>())}), read_of(read::Document{"a"}));
  REQUIRE(reply.is_answered());
  CHECK_FALSE(*reply.answer_to<read::Document>());
  CHECK_FALSE(*decode_reply(encode_reply({Answer(false)}), AwaitIndex{}).answer_to<AwaitIndex>());
}

TEST_CASE("a search may nest as deeply as JSON does") {
  const auto request = sample_search(512);
  CHECK(encode_request({}, 0, passed(request)) == encode_request({}, 0, request));
}

TEST_CASE("a message on which it is not safe to act is refused") {
  CHECK_THROWS_WITH(decode_request(""), Catch::Contains("unknown kind"));
  CHECK_THROWS_WITH(passed(Read{kShards}), Catch::Contains("reads nothing"));
  CHECK_THROWS_WITH(decode_reply(encode_reply({Answer(true)}), Sync{}), Catch::Contains("another request"));
  CHECK_THROWS_WITH(decode_reply(encode_reply({Answer(Write::Answer{})}), sample_write()),
                    Catch::Contains("another request"));
  CHECK_THROWS_WITH(passed(Write{kShards, WriteKind{99}}), Catch::Contains("unknown code"));
  const Reply cycle{Answer(RevisionsReply{RevisionTree({{{1, "a"}, 0, true}})})};
  CHECK_THROWS_WITH(decode_reply(encode_reply(cycle), read_of(RevisionsRequest{})), Catch::Contains("revision tree"));
}

TEST_CASE("damaged bytes either decode or throw an Error") {
  auto payload = begin_payload(PayloadKind::erasure, 1234);
  add_to_payload(payload, PurgeMutation{"oak:1", {2, "b"}, 10});
  add_to_payload(payload, LocalMutation{PartitionKey::parse("oak"), "_local/a", LocalRecord{1, "{}"}});
  REQUIRE(kind_of(payload) == PayloadKind::erasure);
  REQUIRE(decode_payload(payload).mutations.size() == 2);
  REQUIRE(decode_payload(payload).commit_time == 1234);

  const auto asked = read_of(RevisionsRequest{});
  const std::vector<std::pair<std::string, std::function<void(const std::string&)>>> samples{
      {encode_request({}, 0, sample_write()), decode_request},
      {encode_request({}, 0, sample_search(3)), decode_request},
      {encode_reply(sample_revisions()), [&](const std::string& bytes) { decode_reply(bytes, asked); }},
      {payload, decode_payload}};
  std::mt19937 random(1);
  for (const auto& [sound, decode] : samples) {
    int refused = 0;
    for (int round = 0; round < 5000; ++round) {
      auto bytes = sound;
      for (int flips = 0; flips <= round % 3; ++flips) bytes[random() % bytes.size()] = static_cast<char>(random());
      if (round % 7 == 0) bytes.resize(random() % bytes.size());
      try {
        decode(bytes);
      } catch (const Error&) {
        ++refused;
      }
    }
    CHECK((refused > 0 && refused < 5000));
  }
}

}  // namespace
}  // namespace sectional::cluster
