#pragma once

#include "cli/serve/serve.hpp"
#include "server/cluster/options.hpp"

namespace sectional {

/// Parses `--etcd`, `--node` and `--advertise` for a server that listens on the address `bind` and at `url`. Throws
/// `std::invalid_argument`.
cluster::Options parse_membership(const ServeOptions& options, const std::string& bind, const std::string& url);

}  // namespace sectional
