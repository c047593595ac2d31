#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/budget.hpp"

namespace sectional {

/// Thrown when a child is of no further use.
struct ChildLost {
  enum class Cause { deadline, memory, ended, oversized_reply, malformed_reply };
  Cause cause;
};

/// The server's handle on one sandbox child. Destroying it kills the child. One thread uses it at a time.
class ChildProcess {
 public:
  /// Starts the child in a session of its own, with none of this process's environment, descriptors or signal
  /// settings. Throws `os_process_error` if it cannot.
  explicit ChildProcess(const std::string& executable);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Sends `bytes`. Throws `ChildLost` if the child ends, passes the deadline or exceeds its resident memory limit.
  void write(std::string_view bytes, Deadline deadline);
  /// The child's next line, never empty, without its newline, and valid until the next call. Throws `ChildLost` for the
  /// same causes as `write`, and for an empty or oversized line.
  std::string_view read_line(Deadline deadline);

  /// Whether no line has been read from the child yet.
  bool is_new() const { return is_new_; }
  /// Makes a `write` or `read_line` fail, now or later. Any thread may call it.
  void interrupt();

 private:
  class Descriptor {
   public:
    Descriptor() = default;
    ~Descriptor();
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    int number = -1;
  };

  void wait_for(short events, Deadline deadline);
  std::uint64_t resident_bytes() const;

  Descriptor channel_;
  Descriptor lifeline_;
  pid_t pid_ = 0;
  bool is_new_ = true;
  Clock::time_point next_memory_check_;
  std::string received_;
  /// Where the first unread line of `received_` starts.
  std::size_t unread_ = 0;
};

}  // namespace sectional
