#include "server/replicator/replicator.hpp"

#include "server/catalog.hpp"
#include "server/replicator/document_rules.hpp"

namespace sectional::replicator {

Replicator::Replicator(Catalog& catalog, Environment environment)
    : environment_(std::move(environment)), documents_(catalog, scheduler_) {}

void ensure_database(Catalog& catalog) {
  if (!catalog.find(kReplicatorDatabase)) catalog.create(std::string(kReplicatorDatabase), false, 1);
}

void Replicator::stop() {
  documents_.stop();
  scheduler_.stop();
}

}  // namespace sectional::replicator
