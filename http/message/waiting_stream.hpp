#pragma once

#include "http/message/message.hpp"

namespace sectional {

/// A streamed body that may wait a long time for data, such as a live feed. The connection watches for the client to
/// hang up meanwhile, a cost that other responses do not pay.
class WaitingStream : public BodyStream {
 public:
  /// Called when the client has closed the connection, or only its sending half: the server cannot tell which.
  /// The stream should send what it has, and then end cleanly instead of waiting.
  virtual void stop_waiting() = 0;
};

}  // namespace sectional
