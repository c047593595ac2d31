#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sectional {

/// What went wrong, as far as a caller's reaction goes. `http/message/errors.cpp` maps each kind to a status.
enum class ErrorKind {
  invalid,
  unauthorized,
  forbidden,
  not_found,
  method_not_allowed,
  conflict,
  precondition_failed,
  too_large,
  unsupported_media_type,
  range_not_satisfiable,
  expectation_failed,
  too_many_requests,
  head_too_large,
  internal,
  not_implemented,
  unavailable,
  insufficient_storage,
  unprocessable,
};

/// Why an error happened, where the server's own code must tell more than the kind. An error's name and reason are for
/// its reader alone: no decision rests on them.
enum class ErrorCause {
  unspecified,
  /// Stored bytes are damaged.
  data_corruption,
  /// The disk failed in another way than by being full.
  storage_failure,
  /// A design function threw.
  script_threw,
  /// The process that runs design functions broke a limit, died or did not start.
  script_process_failed,
  /// No document or partition can have that id.
  illegal_id,
  malformed_json,
  /// A write may or may not have been carried out.
  outcome_unknown,
  /// The node or the snapshot that a request relied on is gone. It has had no effect, and may succeed if it starts
  /// again.
  source_lost,

  // From here to `disk_limit` are refusals by a limit, which the metrics count.
  partition_size_limit,
  index_limit,
  row_limit,
  search_hit_limit,
  time_limit,
  rate_limit,
  login_limit,
  document_size_limit,
  attachment_size_limit,
  request_memory_limit,
  request_size_limit,
  json_depth_limit,
  shard_limit,
  connection_limit,
  queue_limit,
  disk_limit,

  /// A write would repeat a key of a unique index.
  duplicate_key,
  /// A document has changed since an operation on it was validated. Nothing was written.
  stale_validation,
  /// A write was sound, but another of its batch or transaction was refused.
  aborted,
};

/// The one error type. `name()` and `reason()` become the `error` and `reason` members of an answer.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, std::string name, const std::string& reason)
      : std::runtime_error(reason), kind_(kind), name_(std::move(name)) {}

  static Error invalid(std::string name, const std::string& reason) {
    return {ErrorKind::invalid, std::move(name), reason};
  }
  static Error internal(std::string name, const std::string& reason) {
    return {ErrorKind::internal, std::move(name), reason};
  }
  static Error bad_request(const std::string& reason) { return invalid("bad_request", reason); }
  static Error query_parse(const std::string& reason) { return invalid("query_parse_error", reason); }
  static Error invalid_design(const std::string& reason) { return invalid("invalid_design_doc", reason); }
  static Error not_found(const std::string& reason) { return {ErrorKind::not_found, "not_found", reason}; }
  static Error unauthorized(const std::string& reason) { return {ErrorKind::unauthorized, "unauthorized", reason}; }
  static Error forbidden(const std::string& reason) { return {ErrorKind::forbidden, "forbidden", reason}; }
  static Error conflict() { return {ErrorKind::conflict, "conflict", "Document update conflict."}; }
  static Error corrupt(const std::string& reason) {
    return internal("data_corruption", reason).because(ErrorCause::data_corruption);
  }
  static Error storage_failed(const std::string& reason) {
    return internal("storage_error", reason).because(ErrorCause::storage_failure);
  }
  static Error script_process_failed(const std::string& reason) {
    return internal("os_process_error", reason).because(ErrorCause::script_process_failed);
  }
  static Error illegal_id(std::string name, const std::string& reason) {
    return invalid(std::move(name), reason).because(ErrorCause::illegal_id);
  }
  static Error too_large(const std::string& reason) {
    return Error(ErrorKind::too_large, "too_large", reason).because(ErrorCause::request_size_limit);
  }
  static Error too_many_requests(const std::string& reason) {
    return {ErrorKind::too_many_requests, "too_many_requests", reason};
  }
  static Error not_implemented(const std::string& reason) {
    return {ErrorKind::not_implemented, "not_implemented", reason};
  }
  static Error unavailable(const std::string& reason) {
    return {ErrorKind::unavailable, "service_unavailable", reason};
  }
  static Error overloaded() {
    return unavailable("The server has too much work queued. Try again shortly.").because(ErrorCause::queue_limit);
  }
  static Error stopped() { return {ErrorKind::conflict, "query_stopped", "An admin has stopped this query."}; }
  static Error stopping() { return unavailable("The server is stopping."); }
  static Error disk_full() {
    return Error(ErrorKind::insufficient_storage, "insufficient_storage",
                 "The server's disk is full. Writes resume when it has room.")
        .because(ErrorCause::disk_limit);
  }
  static Error timeout() {
    return internal("timeout", "The request could not be processed in a reasonable amount of time.")
        .because(ErrorCause::time_limit);
  }

  /// The same error with a cause.
  Error because(ErrorCause cause) && {
    cause_ = cause;
    return std::move(*this);
  }

  /// Whether the fault is the server's, so that the same request may succeed later.
  bool is_server_fault() const {
    return kind_ == ErrorKind::internal || kind_ == ErrorKind::unavailable || kind_ == ErrorKind::insufficient_storage;
  }

  ErrorCause cause() const { return cause_; }
  ErrorKind kind() const { return kind_; }
  const std::string& name() const { return name_; }
  std::string reason() const { return what(); }

 private:
  ErrorKind kind_;
  ErrorCause cause_ = ErrorCause::unspecified;
  std::string name_;
};

/// The exception itself if it is an `Error`, and otherwise an internal error with its message.
inline Error as_error(const std::exception& thrown) {
  const auto* error = dynamic_cast<const Error*>(&thrown);
  return error != nullptr ? *error : Error::internal("unknown_error", thrown.what());
}

}  // namespace sectional
