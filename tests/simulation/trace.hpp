#pragma once

#include "tests/simulation/etcd_model.hpp"

// The log of all nodes and clients. It is always kept, in memory, so that a seed runs the same whether or not it is
// shown.

namespace sectional::simulation {

void start_trace();
/// Adds that etcd's changes to the trace. It must never be destroyed.
void trace_changes_of(const EtcdModel& etcd);
void print_trace();

}  // namespace sectional::simulation
