#pragma once

#include "base/error.hpp"

namespace sectional {

/// Throws `data_corruption` with the message unless the stored data is as expected.
inline void expect(bool holds, const char* otherwise) {
  if (!holds) throw Error::corrupt(otherwise);
}

}  // namespace sectional
