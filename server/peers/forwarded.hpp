#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/budget.hpp"
#include "server/peers/ticket.hpp"
#include "server/rights/author.hpp"

namespace sectional::cluster {

struct ForwardedResponse {
  int status = 0;
  std::string content_type;
  /// The other headers, as whole lines.
  std::string headers;
  std::string body;
};

/// A client's request that only another node can answer, such as one for that node's settings.
struct ForwardedRequest {
  using Answer = ForwardedResponse;

  std::string method;
  std::string target;
  /// The headers on which the answer depends, by their names in lower case. No credentials are among them.
  std::map<std::string, std::string> headers;
  std::string body;
  /// The caller, whom the forwarding node has authenticated. The receiving node checks their rights again.
  UserContext user;
  /// The caller's address, and whether they came over TLS.
  std::string address;
  bool secure = false;
  Ticket ticket;
};

/// Runs a forwarded request through this node's routes. It does not block, and the callback runs on any thread.
using ServeForwarded = std::function<void(ForwardedRequest, CancelFlag, std::function<void(ForwardedResponse)>)>;

}  // namespace sectional::cluster
