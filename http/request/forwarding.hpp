#pragma once

#include <functional>
#include <string>
#include <vector>

#include "http/request/request.hpp"

namespace sectional {

// Having other nodes answer a request, with the rights of its caller.

/// Throws `service_unavailable` if the node does not answer by the deadline. A request that only reads is cancelled
/// there if it is cancelled here.
Task<Response> forward(Request& request, std::string node, std::string body, Deadline deadline = Deadline::max());

/// The JSON of a whole response.
JsonView json_of(const Response& response);

/// Forwards a request to every other node that is up, and returns the elements of the JSON arrays that they answer
/// with. A node that cannot serve is left out.
Task<std::vector<std::string>> list_from_others(Request& request);
/// The same for a `GET` of `target` that the server makes for itself, with an admin's rights.
Task<std::vector<std::string>> list_from_others(Request& request, std::string target);

/// What a node answers when a request is forwarded to it for a role that it does not have, or not yet.
Response misdirected();
inline constexpr int kMisdirected = 421;

/// A role that one node has at a time, such as running a job.
struct Role {
  /// The name of the node that has it now.
  std::function<Task<std::string>()> holder;
  /// Answers the request on this node, or returns `misdirected`.
  std::function<Task<Response>()> answer_here;
  /// Whether carrying the request out twice does no harm.
  bool is_repeatable = false;
};

/// Has the holder of a role answer. While the role passes to another node, it waits as long as a failover takes.
Task<Response> ask_holder(Request& request, const Role& role);

}  // namespace sectional
