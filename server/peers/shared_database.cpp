#include "server/peers/shared_database.hpp"

#include "query/expiry/expiry_rules.hpp"

namespace sectional::cluster {

void SharedDatabase::add_expiry_index(IndexDefinitions of_designs) {
  if (policies_->expiry) of_designs.push_back(policies_->expiry);
  definitions_ = std::make_shared<const IndexDefinitions>(std::move(of_designs));
}

void SharedDatabase::set_definitions(IndexDefinitions of_designs) {
  const std::lock_guard lock(mutex_);
  add_expiry_index(std::move(of_designs));
}

void SharedDatabase::set_policies(Policies policies) {
  const std::lock_guard lock(mutex_);
  const auto before = std::exchange(policies_, std::make_shared<const Policies>(std::move(policies)));
  if (!definitions_) return;
  auto of_designs = *definitions_;
  std::erase(of_designs, before->expiry);
  add_expiry_index(std::move(of_designs));
}

}  // namespace sectional::cluster
