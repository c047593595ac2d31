#include "tests/simulation/trace.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/records.hpp"

namespace sectional::simulation {
namespace {

std::multimap<Time, std::string> trace_lines;
const EtcdModel* traced_etcd = nullptr;

class TraceSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& entry) override {
    const auto* process = current_process();
    trace_lines.emplace(now(), fmt::format("{}: {}", process != nullptr ? process->name : "-", entry.payload));
  }
  void flush_() override {}
};

/// Each shard's replicas: the primary has a star, and one that is not in sync a question mark.
std::string described(const cluster::DatabaseEntry& entry, std::map<cluster::NodeId, std::string>& names) {
  std::string text = entry.is_paused ? "paused " : "";
  for (const auto* shards : {&entry.shards, &entry.new_shards}) {
    for (const auto& [number, range, config, target, sources] : *shards) {
      text += fmt::format("{}{}(v{} e{}", shards == &entry.shards ? "" : "new ", static_cast<unsigned>(number),
                          config.version, config.epoch);
      for (const auto& [id, in_sync] : config.replicas) {
        text += fmt::format(" {}{}{}", names[id.node], id.node == config.primary.node ? "*" : "", in_sync ? "" : "?");
      }
      text += config.successor ? " to " + names[config.successor->node] + ") " : ") ";
    }
  }
  return text;
}

void add_changes(const EtcdModel& etcd) {
  using namespace cluster;
  std::map<NodeId, std::string> names;
  for (const auto& [time, revision, keys] : etcd.history()) {
    std::string line = fmt::format("etcd {}:", revision);
    for (const auto& [name, stored] : keys) {
      if (stored.version == 0 || !name.starts_with(key::kNodes)) continue;
      const auto node = decode_record<NodeRecord>(stored.value);
      names[node.id] = node.name;
    }
    for (const auto& [name, stored] : keys) {
      if (name == key::kChanged || name == key::kEnrolments || name.starts_with(key::kDatabases + '_')) continue;
      const auto kind = name.substr(0, name.find('/') + 1);
      const auto node = std::ranges::find(names, name, [&](const auto& known) { return key::of(kind, known.first); });
      line += (stored.version == 0 ? " -" : " ") + (node != names.end() ? kind + node->second : name);
      if (stored.version > 0 && kind == key::kDatabases)
        line += ' ' + described(decode_record<DatabaseEntry>(stored.value), names);
    }
    if (!line.ends_with(':')) trace_lines.emplace(time, line);
  }
}

}  // namespace

void start_trace() {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", std::make_shared<TraceSink>()));
}

void trace_changes_of(const EtcdModel& etcd) {
  traced_etcd = &etcd;
}

void print_trace() {
  if (traced_etcd != nullptr) add_changes(*traced_etcd);
  for (auto& [time, line] : trace_lines) {
    std::erase_if(line, [](char c) { return c == '\n' || c == '\r'; });
    fmt::print("{:10.6f} {}\n", std::chrono::duration<double>(time).count(), line);
  }
}

}  // namespace sectional::simulation
