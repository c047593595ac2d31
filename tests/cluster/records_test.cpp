#include "cluster/directory/records.hpp"

#include <catch2/catch.hpp>

#include "base/text.hpp"
#include "cluster/directory/planner.hpp"

namespace sectional::cluster {
namespace {

/// Stored records must stay readable, so a change of a struct that fails here needs a new format.
template <class Record>
void require_form(const Record& record, std::string_view hex) {
  CHECK(to_hex(encode_record(record)) == hex);
  CHECK(encode_record(decode_record<Record>(encode_record(record))) == encode_record(record));
}

TEST_CASE("the records in etcd have the bytes of format 1") {
  const Member member{NodeId{7}, Session{9}};
  // clang-format off
  require_form(ClusterRecord{"u", "s", NodeId{7}, 2, {1, 3}}, "01" "0175" "0173" "0107" "02" "0103");
  require_form(NodeRecord{NodeId{7}, "n", "f", 1, "z", true, false, 2}, "01" "07" "016e" "0166" "01" "017a" "0100" "02");
  require_form(MemberRecord{member, "u", "h", 5, 6}, "01" "0709" "0175" "0168" "05" "06");
  require_form(SettingRecord{"s", "k", "v"}, "01" "0173" "016b" "010176");
  const auto config = ShardConfig::of_new_shard({member.node}, member, 1);
  const ShardEntry shard{ShardNumber{1}, {0, 15}, config, {{member.node}, member.node}};
  const DatabaseRecord database{"d", "u", 4, true, false, {5, 6}, {}, "{}"};
  require_form(DatabaseEntry{database, 3, {shard}, 1, {{member.node, "z"}}, {2, 8}, 10, member},
               "01" "0164" "0175" "04" "0100" "0506" "00" "027b7d" "03"
               "01" "01" "000f" "010101" "01070101" "0709" "00" "010707"
               "01" "0107017a01" "0208" "0a" "010709" "000000");
  // clang-format on
  CHECK_THROWS_WITH(decode_record<SettingRecord>("\2"), Catch::Contains("newer format"));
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
