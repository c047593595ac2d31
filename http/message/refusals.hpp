#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "base/error.hpp"

namespace sectional::metrics {

/// Counts an error that a client is given, if it is a limit's. Any thread may call it.
void count_if_refusal(const Error& error);

/// For each limit, the requests and the documents of batches that it has refused since the process started.
std::map<std::string_view, std::uint64_t> read_refusals();

}  // namespace sectional::metrics
