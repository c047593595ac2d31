#pragma once

#include <string>

namespace sectional {

/// Produces the text of an answer a little at a time, so that no answer is ever whole in memory.
class ResultWriter {
 public:
  virtual ~ResultWriter() = default;

  /// Appends the next part, usually one row. Returns false once it has appended the last.
  virtual bool write_next(std::string& out) = 0;
  /// Whether the output so far, even if empty, should be sent to the client now. Asked after each part.
  virtual bool wants_flush() const { return false; }
  /// Called at most once, before the first part of a long answer is sent. Throws any error that would otherwise cut the
  /// answer short later, while that error can still be sent as the response.
  virtual void validate_remaining() {}
};

}  // namespace sectional
