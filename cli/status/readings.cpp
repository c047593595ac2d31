#include "cli/status/readings.hpp"

#include <algorithm>
#include <charconv>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"

namespace sectional::status {
namespace {

HttpReply get(Remote& server, std::string target) {
  return server.send_to_server_once({.method = "GET", .target = std::move(target)});
}

std::string reason_in(const HttpReply& reply) {
  if (!Remote::is_database_error(reply)) return "it answers " + std::to_string(reply.status);
  return JsonView(parse_json(reply.body, 1))["reason"].as_text();
}

void read_nodes(Remote& server, Readings& readings) {
  const auto text = server.json_of(get(server, "/_membership"));
  const JsonView membership(text);
  readings.is_cluster = membership["nodes"].is_object();
  for (const auto& name : membership["cluster_nodes"].strings()) {
    const auto details = membership["nodes"][name];
    auto& node =
        readings.nodes.emplace_back(NodeReading{name, !details["live"].is_false(), details["draining"].is_true(),
                                                details["newest_version"].as_integer().value_or(0)});
    if (!node.is_live) continue;
    const auto reply = get(server, "/_node/" + url_encode(name) + "/_prometheus");
    if (reply.ok()) {
      node.samples = Samples(reply.body);
    } else {
      node.error = reason_in(reply);
    }
  }
}

void read_backup(Remote& server, Readings& readings) {
  const auto reply = get(server, "/_backups");
  if (!reply.ok()) {
    readings.backup_error = reason_in(reply);
    return;
  }
  const auto text = server.json_of(reply);
  readings.backup_destination = JsonView(text)["destination"].string_or("");
  readings.backup_error = JsonView(text)["error"].string_or("");
}

void read_replications(Remote& server, Readings& readings) {
  const auto reply = get(server, "/_scheduler/docs?states=crashing,failed,error");
  // It fails while a node or a shard is down, which has a finding of its own.
  if (reply.status == 503) return;
  const auto text = server.json_of(reply);
  for (const auto job : JsonView(text)["docs"].elements()) {
    readings.broken_replications.push_back({job["doc_id"].as_text(), job["info"]["error"].as_text()});
  }
}

}  // namespace

Samples::Samples(std::string_view text) {
  for_each_piece(text, '\n', [&](std::string_view line) {
    const auto space = line.rfind(' ');
    if (line.starts_with('#') || space == std::string_view::npos) return;
    std::from_chars(line.begin() + space + 1, line.end(), values_[std::string(line.substr(0, space))]);
  });
}

std::uint64_t Samples::operator[](const std::string& series) const {
  const auto found = values_.find(series);
  return found != values_.end() && found->second > 0 ? static_cast<std::uint64_t>(std::min(found->second, 1e19)) : 0;
}

Readings take_readings(Remote& server) {
  Readings readings{.url = server.server_label()};
  const auto up = get(server, "/_up");
  if (up.status == 503) {
    readings.not_serving = reason_in(up);
    return readings;
  }
  const auto welcome = server.json_of(get(server, "/"));
  const auto vendor = JsonView(welcome)["vendor"];
  if (!vendor["name"].equals("Sectional")) throw Error::bad_request(readings.url + " is not a Sectional server.");
  readings.version = vendor["version"].as_text();
  readings.is_in_maintenance = up.status == 404;
  read_nodes(server, readings);
  read_backup(server, readings);
  read_replications(server, readings);
  return readings;
}

}  // namespace sectional::status
