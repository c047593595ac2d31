#include "cluster/directory/records.hpp"

#include <catch2/catch.hpp>

#include "base/text.hpp"
#include "cluster/directory/planner.hpp"

namespace sectional::cluster {
namespace {

template <class Record>
void require_read_as(std::string_view hex, const Record& record) {
  CHECK(encode_record(decode_record<Record>(from_hex(hex).value())) == encode_record(record));
}

const Member kMember{NodeId{7}, Session{9}};

DatabaseEntry sample_entry() {
  const auto config = ShardConfig::of_new_shard({kMember.node}, kMember, 1);
  const ShardEntry shard{ShardNumber{1}, {0, 15}, config, {{kMember.node}, kMember.node}};
  const DatabaseRecord database{"d", "u", 4, true, false, {5, 6}, {}, "{}"};
  return {database, 3, {shard}, 1, digest_of({{kMember.node, "z"}}), {2, 8}, std::nullopt, kMember};
}

TEST_CASE("the records that format 1 left in etcd are read") {
  // clang-format off
  require_read_as("01" "0175" "0173" "0107" "02" "0103", ClusterRecord{"u", "s", NodeId{7}, 2, {1, 3}});
  require_read_as("01" "07" "016e" "0166" "01" "017a" "0100" "02", NodeRecord{NodeId{7}, "n", "f", 1, "z", true, false, 2});
  require_read_as("01" "0709" "0175" "0168" "05" "06", MemberRecord{kMember, "u", "h", 5, 6});
  require_read_as("01" "0173" "016b" "010176", SettingRecord{"s", "k", "v"});
  require_read_as("01" "0164" "0175" "04" "0100" "0506" "00" "027b7d" "03"
                  "01" "01" "000f" "010101" "01070101" "0709" "00" "010707"
                  "01" "0107017a01" "0208" "0a" "010709" "000000", sample_entry());
  // clang-format on
  CHECK_THROWS_WITH(decode_record<SettingRecord>("\3"), Catch::Contains("newer format"));
}

TEST_CASE("a record is read as it was written, also with a field that a later version has added") {
  const auto stored = encode_record(sample_entry());
  const auto entry = decode_record<DatabaseEntry>(stored + from_hex("f80701").value());
  CHECK(entry.record.security == "{}");
  CHECK(entry.shards.at(0).config == sample_entry().shards.at(0).config);
  CHECK(entry.design_writer == kMember);
  CHECK_FALSE(entry.resharder);
  CHECK(encode_record(entry) == stored);
}

TEST_CASE("a setting's empty value differs from none") {
  CHECK(to_hex(encode_record(SettingRecord{"s", "k", ""})) == "020a017312016b1a00");
  CHECK(decode_record<SettingRecord>(encode_record(SettingRecord{"s", "k", ""})).value == "");
  CHECK_FALSE(decode_record<SettingRecord>(encode_record(SettingRecord{"s", "k"})).value);
}

TEST_CASE("a number that does not fit its member is refused") {
  CHECK_THROWS_WITH(decode_record<NodeRecord>(from_hex("02208002").value()), Catch::Contains("out of range"));
}

TEST_CASE("the common version is held back by every node but one that is down and drained") {
  Roster roster;
  roster.nodes[NodeId{1}] = {.newest_version = ClusterVersion{99}};
  CHECK(roster.common_version() == ClusterVersion{99});
  auto& old = roster.nodes[NodeId{2}];
  CHECK(roster.common_version() == ClusterVersion{0});
  old.is_draining = true;
  CHECK(roster.common_version() == ClusterVersion{99});
  roster.members[NodeId{2}] = {};
  CHECK(roster.common_version() == ClusterVersion{0});
}

TEST_CASE("a dead node's primaries pass evenly to the others, above every sequence that it could have drawn") {
  Roster roster;
  for (std::uint32_t n = 1; n <= 4; ++n) {
    roster.nodes[NodeId{n}] = {NodeId{n}};
    roster.members[NodeId{n}] = {{NodeId{n}, Session{n}}};
    roster.sessions[NodeId{n}] = Session{n};
  }
  DatabaseEntry entry{{"d", "u"}, 3};
  entry.shards = new_shards(entry, even_ranges(24), roster);
  const auto before = entry;
  REQUIRE_FALSE(advance(entry, {roster, {}, 4}));

  roster.members.erase(NodeId{1});
  roster.sessions.erase(NodeId{1});
  REQUIRE(advance(entry, {roster, {}, 4}));
  std::map<NodeId, int> led;
  for (std::size_t i = 0; i < entry.shards.size(); ++i) {
    ++led[entry.shards[i].target.primary];
    CHECK(roster.has(entry.shards[i].config.primary));
    CHECK(entry.shards[i].config.replicas == before.shards[i].config.replicas);
  }
  CHECK(led == std::map<NodeId, int>{{NodeId{2}, 8}, {NodeId{3}, 8}, {NodeId{4}, 8}});
  CHECK(entry.ticks.floor >= before.ticks.ceiling);
}

}  // namespace
}  // namespace sectional::cluster
