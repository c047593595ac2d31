#include "query/design/design_set.hpp"

#include <algorithm>
#include <set>

#include "query/mango/index/unique_index.hpp"

namespace sectional {

const DesignDocument* DesignSet::find(std::string_view id) const {
  const auto found = documents_.find(id);
  return found == documents_.end() ? nullptr : found->second.get();
}

const DesignDocument& DesignSet::at(std::string_view id) const {
  const auto* document = find(id);
  if (document == nullptr) throw Error::not_found("missing");
  return *document;
}

IndexCounts DesignSet::count_indexes(bool partitioned) const {
  IndexCounts counts;
  std::set<IndexId> counted;
  for (const auto& [id, document] : documents_) {
    if (document->options.partitioned != partitioned) continue;
    for (const auto& index : document->indexes) {
      // Equal definitions share their rows.
      if (counted.insert(index.definition->id()).second) ++(is_view(index.kind) ? counts.views : counts.search);
    }
  }
  return counts;
}

std::vector<std::shared_ptr<const IndexDefinition>> DesignSet::definitions() const {
  std::vector<std::shared_ptr<const IndexDefinition>> all;
  for (const auto& [id, document] : documents_) {
    for (const auto& index : document->indexes) all.push_back(index.definition);
  }
  return all;
}

std::vector<std::string> DesignSet::unique_sources() const {
  std::set<std::string> sources;
  for (const auto& [id, document] : documents_) {
    for (const auto& index : document->indexes) {
      if (index.is_unique()) sources.insert(mango::unique_index_source(JsonView(index.source)));
    }
  }
  return {sources.begin(), sources.end()};
}

void DesignSet::set(const std::string& id, std::shared_ptr<const DesignDocument> document) {
  if (document) {
    documents_[id] = std::move(document);
  } else {
    documents_.erase(id);
  }
  has_validators_ = std::ranges::any_of(
      documents_, [](const auto& entry) { return entry.second->validator || entry.second->validating_selector; });
}

}  // namespace sectional
