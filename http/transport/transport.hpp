#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/async/executor.hpp"
#include "http/message/message.hpp"

namespace sectional {

/// A connected socket. Only its executor's thread uses it, one operation at a time. An operation that makes no
/// progress for `chttpd/idle_timeout_ms` fails, like one on a closed connection.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual Executor& executor() = 0;
  virtual const Peer& peer() const = 0;
  /// Reads some bytes and returns how many; 0 if the connection has ended.
  virtual Task<std::size_t> read(std::span<char> into) = 0;
  /// Writes all of the parts. False if the connection has ended.
  virtual Task<bool> write(std::string_view first, std::string_view second = {}, std::string_view third = {}) = 0;
  /// Tells the peer that nothing more will be written.
  virtual void finish_writing() = 0;
  /// While this is on, the peer sees the connection's end as a failure, even if this process dies.
  virtual void reset_on_close(bool on) = 0;
  /// Until the result is destroyed, `action` runs once if the peer closes its sending half or the connection breaks.
  /// It may run during a write. There is one such watch at a time.
  [[nodiscard]] virtual std::shared_ptr<void> on_hangup(std::function<void()> action) = 0;
};

}  // namespace sectional
