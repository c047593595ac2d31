#include <fmt/format.h>

#include <algorithm>

#include "base/json/json_writer.hpp"
#include "cli/common/byte_size.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/status/findings.hpp"

namespace sectional {
namespace status {
namespace {

/// More nodes than this would push the findings off a screen of 24 lines.
constexpr std::size_t kMostNodeLines = 7;

std::string_view state_of(const NodeReading& node) {
  if (!node.is_live) return "down";
  if (!node.error.empty()) return "silent";
  return node.is_draining ? "draining" : "up";
}

void print_nodes(std::vector<NodeReading> nodes) {
  std::ranges::stable_sort(nodes, {}, &NodeReading::has_samples);
  const auto left_out = nodes.size() - std::min(nodes.size(), kMostNodeLines);
  nodes.resize(nodes.size() - left_out);
  std::size_t width = 4;
  for (const auto& node : nodes) width = std::max(width, node.name.size());
  print_line(fmt::format("{:<{}}  {:<8}  {:>9}  {:>9}", "Node", width, "State", "Memory", "Disk free"));
  for (const auto& node : nodes) {
    const auto size = [&](const std::string& series) {
      return node.has_samples() ? ByteSize{node.samples[series]}.text() : "-";
    };
    print_line(fmt::format("{:<{}}  {:<8}  {:>9}  {:>9}", node.name, width, state_of(node),
                           size("process_resident_memory_bytes"), size("sectional_disk_free_bytes")));
  }
  if (left_out > 0) print_line(fmt::format("and {} more", left_out));
}

void print_text(const Readings& readings, const std::vector<Finding>& findings, bool is_healthy) {
  print_line(fmt::format("{} is {}.", readings.url, is_healthy ? "healthy" : "NOT healthy"));
  if (!readings.nodes.empty()) {
    print_line(fmt::format("Sectional {}, {}, {} in {}.", readings.version,
                           readings.is_cluster ? "a cluster of " + count_text(readings.nodes.size(), "node") : "alone",
                           count_text(highest(readings, "sectional_databases"), "database"),
                           count_text(highest(readings, "sectional_shards"), "shard")));
    if (!readings.backup_destination.empty()) print_line("It backs up to " + readings.backup_destination + ".");
    print_line();
    print_nodes(readings.nodes);
  }
  if (!findings.empty()) print_line();
  for (const auto& finding : findings) {
    print_paragraph((finding.severity == Finding::Severity::problem ? "PROBLEM: " : "Note: ") + finding.message);
    print_paragraph(finding.advice, 2);
  }
}

void print_json(const Readings& readings, const std::vector<Finding>& findings, bool is_healthy) {
  print_line(json_object([&](JsonWriter& json) {
    json.member("healthy", is_healthy).key("nodes").begin_object();
    for (const auto& node : readings.nodes) json.member(node.name, state_of(node));
    json.end_object().key("findings").begin_array();
    for (const auto& finding : findings) {
      json.begin_object().member("severity", finding.severity == Finding::Severity::problem ? "problem" : "note");
      json.member("code", finding.code).member("message", finding.message).member("advice", finding.advice);
      json.end_object();
    }
    json.end_array();
  }));
}

}  // namespace
}  // namespace status

int print_status(const StatusOptions& options) {
  auto address = options.server;
  // A `Remote` needs a database's name, though only the server is asked.
  address.name = "_users";
  Remote server(address);
  const auto readings = status::take_readings(server);
  const auto findings = status::diagnose(readings);
  const bool is_healthy =
      std::ranges::count(findings, status::Finding::Severity::problem, &status::Finding::severity) == 0;
  (options.json ? status::print_json : status::print_text)(readings, findings, is_healthy);
  return is_healthy ? 0 : 1;
}

}  // namespace sectional
