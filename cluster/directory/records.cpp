#include "cluster/directory/records.hpp"

#include <algorithm>
#include <utility>

#include "cluster/wire.hpp"

namespace sectional::cluster {
namespace {

constexpr char kFormat = 1;

}  // namespace

const ShardEntry* DatabaseEntry::find(ShardNumber number) const {
  for (const auto* list : {&shards, &new_shards}) {
    const auto found = std::ranges::find(*list, number, &ShardEntry::number);
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

ShardEntry* DatabaseEntry::find(ShardNumber number) {
  return const_cast<ShardEntry*>(std::as_const(*this).find(number));
}

void DatabaseEntry::end_resharding() {
  resharder.reset();
  new_shards.clear();
  is_paused = false;
}

template <class Record>
std::string encode_record(const Record& record) {
  return kFormat + wire::encode(record);
}

template <class Record>
Record decode_record(std::string_view stored) {
  if (!stored.starts_with(kFormat))
    throw Error::corrupt("A record in etcd is of a newer format than this build reads.");
  return wire::decode<Record>(stored.substr(1));
}

template std::string encode_record(const ClusterRecord&);
template std::string encode_record(const NodeRecord&);
template std::string encode_record(const MemberRecord&);
template std::string encode_record(const SettingRecord&);
template std::string encode_record(const DatabaseEntry&);
template std::string encode_record(const TimelineRecord&);
template TimelineRecord decode_record(std::string_view);
template ClusterRecord decode_record(std::string_view);
template NodeRecord decode_record(std::string_view);
template MemberRecord decode_record(std::string_view);
template SettingRecord decode_record(std::string_view);
template DatabaseEntry decode_record(std::string_view);

}  // namespace sectional::cluster
