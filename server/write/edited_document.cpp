#include "server/write/edited_document.hpp"

#include <algorithm>
#include <numeric>

namespace sectional {

std::vector<std::size_t> order_by_document(std::span<const Edit> edits) {
  std::vector<std::size_t> places(edits.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&](std::size_t place) { return std::string_view(edits[place].id); });
  return places;
}

void EditedDocument::turn_to(const Edit& edit) {
  if (edit.id == id_) return;
  id_ = edit.id;
  stored_.reset();
}

const RevisionsReply& EditedDocument::stored() {
  if (!stored_) stored_ = database_.shard_of(id_)->revisions({.id = id_, .with_path = true}, budget_);
  return *stored_;
}

const FoundRevision* EditedDocument::find(const Revision& revision) {
  using Select = RevisionsRequest::Select;
  const auto* node = tree().find(revision);
  if (node == nullptr) return nullptr;
  if (node == &tree().winner()) return winner();
  const auto shard = database_.shard_of(id_);
  other_ = shard->revisions({id_, Select::losers, {revision}}, budget_).found;
  // It may have become the winner since the tree was read.
  if (other_.empty() && node->leaf) other_ = shard->revisions({id_, Select::listed, {revision}}, budget_).found;
  if (other_.empty()) return nullptr;
  other_.front().path = tree().path_to(*node);
  return &other_.front();
}

}  // namespace sectional
