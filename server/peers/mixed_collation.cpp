#include "server/peers/mixed_collation.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "query/mango/index/json_index.hpp"
#include "query/mango/parse/find_request.hpp"
#include "query/mango/plan/index_fit.hpp"

namespace sectional::cluster {
namespace {

using IdOf = IndexId (IndexDefinition::*)() const;

IndexId converted(const SharedDatabase& database, IndexId id, IdOf from, IdOf to) {
  const auto definitions = database.definitions();
  if (!definitions) return id;
  const auto found = std::ranges::find(*definitions, id, from);
  return found == definitions->end() ? id : std::invoke(to, *found);
}

const mango::JsonIndex* as_mango_index(const IndexDefinition& index) {
  return dynamic_cast<const mango::JsonIndex*>(&index);
}

class RecollatedRows final : public RowStream {
 public:
  RecollatedRows(std::unique_ptr<RowStream> rows, const Scan& scan) : rows_(std::move(rows)), index_(scan.index) {
    if (as_mango_index(*index_) == nullptr || scan.ranges.empty()) return;
    const auto [lowest, highest] = std::ranges::minmax_element(scan.ranges, {}, &KeyRange::begin);
    bounds_ = {lowest->begin, highest->end};
  }

  const Row* next() override {
    while (const auto* row = rows_->next()) {
      position_ = index_->collated(row->key);
      put_ordered(position_, row->id);
      if (bounds_ && !bounds_->contains(position_)) continue;
      row_ = {bounds_ ? 0 : row->range, position_, row->id, row->key, row->value};
      return &row_;
    }
    return nullptr;
  }

  std::optional<Document> document() override { return rows_->document(); }

 private:
  const std::unique_ptr<RowStream> rows_;
  const std::shared_ptr<const IndexDefinition> index_;
  /// Set for a Mango index, whose other node knows nothing of the bookmark, and may number its ranges otherwise. Those
  /// are in order, so positions alone order the rows.
  std::optional<KeyRange> bounds_;
  std::string position_;
  Row row_;
};

class RecollatedGroups final : public GroupStream {
 public:
  RecollatedGroups(std::unique_ptr<GroupStream> groups, GroupLevel level, Collation collation)
      : groups_(std::move(groups)), level_(level), collation_(collation) {}

  const Group* next() override {
    const auto* group = groups_->next();
    if (group == nullptr || level_ == 0) return group;
    group_ = *group;
    group_.position = group_position(JsonView(group_.key), level_, collation_);
    return &group_;
  }

 private:
  const std::unique_ptr<GroupStream> groups_;
  const GroupLevel level_;
  const Collation collation_;
  Group group_;
};

}  // namespace

IndexId to_portable(const SharedDatabase& database, IndexId own) {
  return converted(database, own, &IndexDefinition::id, &IndexDefinition::portable_id);
}

IndexId from_portable(const SharedDatabase& database, IndexId portable) {
  return converted(database, portable, &IndexDefinition::portable_id, &IndexDefinition::id);
}

void require_collator(const std::string& version) {
  if (version.empty() || version == collator_version()) return;
  throw Error::unavailable("A node has changed its version of ICU. Try again.").because(ErrorCause::source_lost);
}

std::vector<KeyRange> ranges_from(const ScanOrigin& origin, const IndexDefinition& index, Direction direction,
                                  Budget& budget) {
  const auto* mango_index = as_mango_index(index);
  if (mango_index == nullptr) return ViewQuery::of(origin, direction).view_ranges(index.collation());
  const auto request = mango::FindRequest::parse(JsonView(origin.find), {}, budget);
  const auto& [fields, root] = request.selector.predicate();
  const auto conjuncts = mango::conjuncts_of(root);
  auto ranges = mango::IndexFit(&mango_index->columns(), fields, conjuncts, budget).key_ranges(budget);
  if (direction == Direction::descending) std::ranges::reverse(ranges);
  return ranges;
}

std::unique_ptr<RowStream> recollate(std::unique_ptr<RowStream> rows, const Scan& scan) {
  return std::make_unique<RecollatedRows>(std::move(rows), scan);
}

std::unique_ptr<GroupStream> recollate(std::unique_ptr<GroupStream> groups, GroupLevel level, Collation collation) {
  return std::make_unique<RecollatedGroups>(std::move(groups), level, collation);
}

}  // namespace sectional::cluster
