#pragma once

#include <memory>

#include "query/index/reducer.hpp"

// The built-in reducers. Their partial reductions are stored on disk, in formats that each source file documents.

namespace sectional {

struct Settings;

/// Which end of an order a reducer keeps.
enum class End { low, high };

std::unique_ptr<const Reducer> make_sum_reducer(const Settings& settings);
std::unique_ptr<const Reducer> make_stats_reducer();
std::unique_ptr<const Reducer> make_distinct_reducer();
/// `_first` and `_last`: the value of the row with the lowest or highest key.
std::unique_ptr<const Reducer> make_edge_reducer(End end);
/// `_bottom_N` and `_top_N`: the `count` lowest or highest values, the most extreme first.
std::unique_ptr<const Reducer> make_rank_reducer(End end, std::size_t count);

}  // namespace sectional
