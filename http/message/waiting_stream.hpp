#pragma once

#include "http/message/message.hpp"

namespace sectional {

/// A body that may wait long for something to send. Its connection watches the client meanwhile, at a cost that other
/// answers do not pay.
class WaitingStream : public BodyStream {
 public:
  /// The client has closed the connection, or only its sending half: the server cannot tell which. So the stream
  /// sends what it has, and ends properly where it would wait.
  virtual void stop_waiting() = 0;
};

}  // namespace sectional
