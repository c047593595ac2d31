#include "query/index/summary_node.hpp"

#include "base/bytes.hpp"

namespace sectional {

SummaryNode SummaryNode::decode(std::string_view stored) {
  ByteReader reader(stored);
  SummaryNode node{reader.varint(), reader.varint(), {}};
  node.entries.reserve(32);
  while (!reader.done()) {
    node.entries.push_back({reader.sized(), reader.varint(), reader.sized(), node.level > 0 ? reader.varint() : 0});
  }
  return node;
}

std::string SummaryNode::encode() const {
  std::string out;
  put_varint(out, level);
  put_varint(out, next_number);
  for (const auto& entry : entries) {
    put_sized(out, entry.low);
    put_varint(out, entry.count);
    put_sized(out, entry.reduction);
    if (level > 0) put_varint(out, entry.child);
  }
  return out;
}

std::string SummaryNode::key(std::string_view tree_prefix, std::uint64_t number) {
  std::string key(tree_prefix);
  put_varint(key, number);
  return key;
}

KeyRange SummaryNode::range_of(std::size_t entry, const KeyRange& bounds) const {
  return {entry == 0 ? bounds.begin : std::string(entries[entry].low),
          entry + 1 == entries.size() ? bounds.end : std::string(entries[entry + 1].low)};
}

}  // namespace sectional
