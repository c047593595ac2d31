#pragma once

#include "cli/advice/advice.hpp"

// Prints advice on standard output.

namespace sectional {

/// For people: each key with a histogram of its partitions' sizes, then the recommendation.
void print_report(const Advice& advice);
void print_json_report(const Advice& advice);

}  // namespace sectional
