#include "server/peers/shared_database.hpp"

#include "query/expiry/expiry_rules.hpp"

namespace sectional::cluster {

void SharedDatabase::join_definitions() {
  if (!of_designs_) return;
  auto all = *of_designs_;
  all.insert(all.end(), of_entry_.begin(), of_entry_.end());
  if (policies_->expiry) all.push_back(policies_->expiry);
  definitions_ = std::make_shared<const IndexDefinitions>(std::move(all));
}

void SharedDatabase::set_definitions(IndexDefinitions of_designs) {
  const std::lock_guard lock(mutex_);
  of_designs_ = std::move(of_designs);
  join_definitions();
}

void SharedDatabase::set_policies(Policies policies) {
  const std::lock_guard lock(mutex_);
  policies_ = std::make_shared<const Policies>(std::move(policies));
  join_definitions();
}

void SharedDatabase::set_unique_indexes(const DatabaseEntry& entry) {
  UniqueIndexes unique;
  for (const auto& source : entry.unique_indexes) unique.push_back(mango::parse_json_index(JsonView(source), true));
  IndexDefinitions defined(unique.begin(), unique.end());
  for (const auto& source : entry.proposed_indexes) defined.push_back(mango::parse_json_index(JsonView(source), true));
  const std::lock_guard lock(mutex_);
  unique_indexes_ = unique.empty() ? nullptr : std::make_shared<const UniqueIndexes>(std::move(unique));
  of_entry_ = std::move(defined);
  join_definitions();
}

}  // namespace sectional::cluster
