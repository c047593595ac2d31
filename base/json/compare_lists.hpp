#pragma once

#include "base/json/json_view.hpp"

namespace sectional {

/// Compares the elements of two arrays, or the members of two objects, in turn. A list comes before its continuations.
/// The result, like that of `compare`, is negative, zero or positive.
template <class Item>
int compare_lists(JsonItems<Item> a, JsonItems<Item> b, int (*compare)(const Item&, const Item&)) {
  auto in_a = a.begin();
  auto in_b = b.begin();
  for (; in_a != a.end() && in_b != b.end(); ++in_a, ++in_b) {
    if (const int order = compare(*in_a, *in_b); order != 0) return order;
  }
  return static_cast<int>(in_a != a.end()) - static_cast<int>(in_b != b.end());
}

}  // namespace sectional
