#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "base/error.hpp"

namespace sectional::metrics {

/// Counts an error sent to a client, if a limit caused it. Any thread may call it.
void count_if_refusal(const Error& error);

/// For each limit, how many requests and batched documents it has refused since the process started.
std::map<std::string_view, std::uint64_t> read_refusals();

}  // namespace sectional::metrics
