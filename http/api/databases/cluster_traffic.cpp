#include "http/api/databases/cluster_traffic.hpp"

#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "server/catalog/database.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional {
namespace {

using cluster::Cluster;
using Answer = Pending<Cluster::Forwarded>;

/// How long a node that hangs may hold up the report.
constexpr std::chrono::seconds kLongestWait{3};
constexpr std::size_t kAnswerDepth = 8;

std::vector<Answer> ask_other_nodes(Request& request) {
  std::vector<Answer> answers;
  auto* member = request.node.cluster();
  if (member == nullptr) return answers;
  const auto& head = request.head;
  for (const auto& node : member->nodes()) {
    if (!node.is_live || node.name == request.node.name()) continue;
    member->forward(node.name,
                    {"GET", head.target, std::string(head.header("host")), "application/json", "", request.author.user},
                    [deliver = answers.emplace_back(request.call.home()).deliver()](Cluster::Forwarded outcome) {
                      deliver.result_of([&] { return std::move(outcome); });
                    });
  }
  return answers;
}

RecentTraffic parse_traffic(const std::string& body) {
  const auto text = parse_json(body, kAnswerDepth);
  const JsonView json(text);
  const auto count = [](JsonView number) { return static_cast<std::uint64_t>(number.as_integer().value_or(0)); };
  RecentTraffic traffic{count(json["recent_requests"])};
  for (const auto row : json["hottest"].elements()) {
    traffic.hottest.push_back({row["partition"].as_string(), count(row["requests"])});
  }
  traffic.mean_age = std::chrono::microseconds(json["mean_age_us"].as_integer().value_or(0));
  traffic.is_saturated = json["saturated"].is_true();
  return traffic;
}

}  // namespace

Task<GatheredTraffic> gather_traffic(Request& request) {
  auto answers = ask_other_nodes(request);
  const auto give_up = [answers] {
    for (const auto& answer : answers) {
      answer.deliver().result_of([] { return Cluster::Forwarded(Error::timeout()); });
    }
  };
  const auto timer = request.call.home().at(Clock::now() + kLongestWait, give_up);

  GatheredTraffic gathered;
  std::vector<RecentTraffic> parts;
  parts.push_back(request.database->traffic().recent());
  for (auto& answer : answers) {
    const auto outcome = co_await answer;
    const auto* response = std::get_if<cluster::ForwardedResponse>(&outcome);
    if (response != nullptr && response->status == 200) {
      parts.push_back(parse_traffic(response->body));
    } else {
      ++gathered.nodes_not_counted;
    }
  }
  gathered.traffic = merge_traffic(parts);
  co_return gathered;
}

Response own_traffic(const Request& request) {
  const auto traffic = request.database->traffic().recent();
  const std::int64_t age = std::chrono::duration_cast<std::chrono::microseconds>(traffic.mean_age).count();
  std::string body;
  JsonWriter json(body);
  json.begin_object().member("recent_requests", traffic.requests).member("mean_age_us", age);
  json.member("saturated", traffic.is_saturated).key("hottest").begin_array();
  for (const auto& [key, requests] : traffic.hottest) {
    json.begin_object().member("partition", key).member("requests", requests).end_object();
  }
  json.end_array().end_object();
  return Response::of_json(std::move(body));
}

}  // namespace sectional
