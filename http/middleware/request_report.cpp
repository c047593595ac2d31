#include "http/middleware/request_report.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/message/errors.hpp"
#include "http/middleware/in_cluster.hpp"
#include "http/middleware/log.hpp"
#include "http/middleware/query_description.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/database.hpp"

namespace sectional {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

bool is_query(const Route* route) {
  using namespace handlers;
  constexpr std::array kQueries{
      all_docs,     all_docs_queries, design_docs, design_docs_queries, local_docs,      local_docs_queries, view,
      view_queries, search_index,     find,        aggregate_documents, list_conflicted, search_nouveau};
  return route != nullptr && std::ranges::count(kQueries, route->handler) > 0;
}

/// Adds up the time that a stream takes to produce its pieces, and notes when it has produced the last.
class WatchedStream final : public BodyStream {
 public:
  WatchedStream(std::unique_ptr<BodyStream> stream, Clock::duration& total, bool& has_more)
      : stream_(std::move(stream)), total_(total), has_more_(has_more) {}

  Task<bool> produce(std::string& out) override {
    const auto began = Clock::now();
    try {
      has_more_ = co_await stream_->produce(out);
      total_ += Clock::now() - began;
      co_return has_more_;
    } catch (...) {
      total_ += Clock::now() - began;
      throw;
    }
  }

 private:
  std::unique_ptr<BodyStream> stream_;
  Clock::duration& total_;
  bool& has_more_;
};

}  // namespace

std::string RequestReport::id_of(const RequestHead& head) {
  constexpr std::size_t kLongestId = 36;
  const auto is_legal = [](unsigned char next) { return std::isalnum(next) != 0 || next == '-' || next == '_'; };
  const auto given = head.header("x-couch-request-id");
  if (!given.empty() && given.size() <= kLongestId && std::ranges::all_of(given, is_legal)) return std::string(given);
  thread_local std::uint64_t next = ByteReader(random_bytes(8)).fixed64();
  return fmt::format("{:010x}", next++ & 0xff'ffff'ffff);
}

void RequestReport::routed(const RouteMatch& match) {
  route_ = match.route;
  names_partition_ = match.partition.has_value();
}

void RequestReport::failed(const Error& error) const {
  if (error.kind() != ErrorKind::internal) return;
  spdlog::error("{} failed: {}: {}", describe(), error.name(), excerpt(error.reason(), 1000));
}

void RequestReport::answered(Response& response) {
  status_ = response.status;
  if (is_read_for_other_node(request_, route_)) return;
  worked_ = Clock::now() - started_;
  counted_.count_answer(route_, request_.head.method, names_partition_ || request_.scope, status_, worked_);
  if (!response.rest) return;
  if (dynamic_cast<WaitingStream*>(response.rest.get()) != nullptr) {
    counted_.count_as_feed();
  } else if (request_.head.method != "HEAD") {
    has_more_ = true;
    response.rest = std::make_unique<WatchedStream>(std::move(response.rest), worked_, has_more_);
  }
}

void RequestReport::aborted(const std::exception& thrown) const {
  count_if_refusal(as_error(thrown));
  spdlog::warn("{} broke off: {}", describe(), excerpt(thrown.what(), 1000));
  log_if_slow();
}

void RequestReport::sent() const {
  if (has_more_) spdlog::info("{} broke off: the client left, or stopped reading", describe());
  log_if_slow();
  if (!spdlog::should_log(spdlog::level::debug)) return;
  spdlog::debug("{} {} {:.2f} ms", describe(), status_, Milliseconds(Clock::now() - started_).count());
}

std::string RequestReport::describe() const {
  return fmt::format("{} {} {}", id_, excerpt(request_.head.method), path_to_log(request_));
}

void RequestReport::log_if_slow() const {
  const std::chrono::milliseconds limit(request_.settings.slow_query_ms());
  if (limit.count() == 0 || worked_ <= limit || !is_query(route_) || !request_.database) return;
  std::string fields;
  JsonWriter json(fields);
  json.begin_object().member("request_id", id_).member("ms", std::round(Milliseconds(worked_).count() * 10) / 10);
  json.member("status", status_).raw(describe_query(request_));
  json.raw(request_.remote_details.empty() ? query_details(request_) : request_.remote_details).end_object();
  log_with_fields(spdlog::level::warn, "slow query", fields);
}

}  // namespace sectional
