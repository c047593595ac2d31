#pragma once

#include <optional>
#include <string>

#include "base/time_source.hpp"
#include "net/http_client.hpp"

namespace sectional::replicator {

/// The access token that IBM Cloud's IAM gives for an API key. One thread uses it.
class IamToken {
 public:
  /// `connection` says how to connect, and its `origin` is the token service's whole URL.
  IamToken(std::string api_key, HttpClient::Options connection, const TimeSource& time, const std::stop_token& stop)
      : api_key_(std::move(api_key)), client_(std::move(connection), stop), time_(time) {}

  /// Gets a new token if half of this one's life is over. Returns whether it did. Throws `unavailable` if a retry may
  /// help, and `internal` if the key is refused.
  bool renew_if_due();
  void renew();
  const std::string& text() const { return text_; }

 private:
  const std::string api_key_;
  HttpClient client_;
  const TimeSource& time_;
  std::string text_;
  Deadline renew_at_ = Deadline::min();
};

}  // namespace sectional::replicator
