#pragma once

#include <string>

namespace sectional {

/// Produces the text of an answer a little at a time, so that no answer is ever whole in memory.
class ResultWriter {
 public:
  virtual ~ResultWriter() = default;

  /// Appends the next part, usually one row. Returns false once it has appended the last.
  virtual bool write_next(std::string& out) = 0;
};

}  // namespace sectional
