#pragma once

#include "cli/serve/serve.hpp"
#include "server/cluster/options.hpp"

namespace sectional {

/// What `--etcd`, `--node` and `--advertise` say, for a server that listens on that address and URL.
/// Throws `std::invalid_argument`.
cluster::Options parse_membership(const ServeOptions& options, const std::string& bind, const std::string& url);

}  // namespace sectional
