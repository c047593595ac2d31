#pragma once

#include <string_view>

namespace sectional::cluster {

/// Reads a record of `records.hpp` as format 1 stored it, after its format byte. Such a record stays in etcd, and in
/// each node's mirror, until it next changes. Throws `data_corruption`.
template <class Record>
Record decode_format_1(std::string_view stored);

}  // namespace sectional::cluster
