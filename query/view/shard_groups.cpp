#include "query/view/shard_groups.hpp"

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "query/index/stored_index.hpp"
#include "query/index/view_row.hpp"

namespace sectional {
namespace {

/// A group of up to this many rows is reduced row by row. A larger one is answered from the summary tree.
constexpr int kRowsBeforeSummaries = 32;

/// Whether only the first elements of the key name its group.
bool is_cut(JsonView key, GroupLevel level) {
  return key.is_array() && key.size() >= level;
}

class ShardGroups final : public GroupStream {
 public:
  ShardGroups(std::shared_ptr<const ShardStore> store, std::shared_ptr<const GroupsRequest> request, Budget& budget)
      : request_(std::move(request)),
        index_(std::move(store), scan().index, request_->scope, request_->min_sequence, budget),
        cursor_(index_.cursor()),
        sum_(scan().index->reducer(), budget) {}

  const StoredIndex& index() const { return index_; }

  const Group* next() override {
    while (!on_row_) {
      if (started_ == scan().ranges.size()) return nullptr;
      group_.range = started_++;
      if (request_->level == 0) {
        group_.key = "null";
        group_.summary = index_.summarise(range(), true);
        if (group_.summary.count > 0) return &group_;
      } else {
        seek(range());
      }
    }
    name_group(ViewRow::decode(cursor_->value()).key);
    sum_up_group();
    return &group_;
  }

 private:
  const Scan& scan() const { return request_->scan; }
  const KeyRange& range() const { return scan().ranges[group_.range]; }

  void seek(const KeyRange& keys) {
    cursor_->seek(keys, scan().direction);
    on_row_ = cursor_->next();
  }

  /// Sets the group's key and position from its first row's key.
  void name_group(JsonView key) {
    group_.position = group_position(key, request_->level, request_->collation);
    if (!is_cut(key, request_->level)) return void(group_.key = key.text());
    group_.key.clear();
    JsonWriter json(group_.key);
    json.begin_array();
    auto element = key.elements().begin();
    for (GroupLevel i = 0; i < request_->level; ++i, ++element) json.value(*element);
    json.end_array();
  }

  void sum_up_group() {
    const auto in_group = [&] { return on_row_ && cursor_->key().starts_with(group_.position); };
    if (!in_group()) throw Error::corrupt("A view's row does not match its key.");
    std::vector<IndexRow> rows;
    for (; in_group() && rows.size() < kRowsBeforeSummaries; on_row_ = cursor_->next()) {
      rows.push_back({std::string(cursor_->key()), std::string(cursor_->value())});
    }
    if (in_group()) {
      const auto keys = KeyRange::with_prefix(group_.position);
      group_.summary = index_.summarise(range().intersect(keys), true);
      const bool ascending = scan().direction == Direction::ascending;
      return seek(range().intersect(keys.lead_in(ascending ? Direction::descending : Direction::ascending)));
    }
    if (scan().direction == Direction::descending) std::ranges::reverse(rows);
    for (const auto& row : rows) sum_.add_row(row.key, row.value);
    group_.summary = sum_.take();
  }

  std::shared_ptr<const GroupsRequest> request_;
  StoredIndex index_;
  std::unique_ptr<IndexCursor> cursor_;
  Accumulator sum_;
  std::size_t started_ = 0;
  bool on_row_ = false;
  Group group_;
};

}  // namespace

std::string group_position(JsonView key, GroupLevel level, Collation collation) {
  if (!is_cut(key, level)) return collation_key(key, collation);
  std::string position;
  put_array_key_prefix(position, collation);
  auto element = key.elements().begin();
  for (GroupLevel i = 0; i < level; ++i, ++element) put_collation_key(position, *element, collation);
  return position;
}

GroupsReply read_groups(const std::shared_ptr<const ShardStore>& store,
                        const std::shared_ptr<const GroupsRequest>& request, Budget& budget) {
  auto groups = std::make_unique<ShardGroups>(store, request, budget);
  const auto stale_at = groups->index().stale_at();
  return {std::move(groups), stale_at};
}

}  // namespace sectional
