#pragma once

#include <cstdint>
#include <string>

#include "server/rights/author.hpp"

namespace sectional::cluster {

/// A client's request that another node is to answer.
struct ForwardedRequest {
  using Answer = struct ForwardedResponse;

  std::string method;
  std::string target;
  std::string host;
  std::string content_type;
  std::string body;
  UserContext user;
};

struct ForwardedResponse {
  int status = 0;
  std::string content_type;
  std::string body;
};

/// What one copy of a shard holds.
struct ReplicaState {
  /// Of the last entry that it has applied.
  std::uint64_t position = 0;
  /// Of every leaf, attachment, local document and index row, if it was asked for.
  std::string digest;
};

}  // namespace sectional::cluster
