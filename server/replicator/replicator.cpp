#include "server/replicator/replicator.hpp"

namespace sectional::replicator {

Replicator::Replicator(Catalog& catalog, Environment environment)
    : environment_(std::move(environment)), documents_(catalog, scheduler_) {}

void Replicator::stop() {
  documents_.stop();
  scheduler_.stop();
}

}  // namespace sectional::replicator
