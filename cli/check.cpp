#include "server/check/check.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

#include "base/json/json_writer.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "config/config.hpp"
#include "storage/engine/data_folder.hpp"

namespace sectional {
namespace {

void print_json(const CheckReport& report, bool is_sound) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().member("ok", is_sound).member("databases", report.databases).member("shards", report.shards);
  json.member("documents", report.documents).member("indexes", report.indexes).member("leftovers", report.leftovers);
  json.key("problems").begin_array();
  for (const auto& problem : report.problems) {
    json.begin_object().member("part", part_name(problem.part)).member("place", problem.place);
    json.member("message", problem.message).member("faults", problem.faults).member("repaired", problem.repaired);
    json.end_object();
  }
  json.end_array().end_object();
  print_line(out);
}

void print_text(const CheckReport& report, const CheckOptions& options) {
  std::uint64_t repaired = 0;
  for (const auto& problem : report.problems) {
    const auto more = problem.faults > 1 ? " (and " + count_text(problem.faults - 1) + " more)" : "";
    print_line(std::string(part_name(problem.part)) + ", " + problem.place + ": " + problem.message + more +
               (problem.repaired ? " Repaired." : ""));
    repaired += problem.repaired ? 1 : 0;
  }
  print_line("Checked " + count_text(report.documents, "document") + " in " + count_text(report.shards, "shard") +
             " of " + count_text(report.databases, "database") + ".");
  if (report.problems.empty()) return print_line("No problems.");
  const auto found = "Found " + count_text(report.problems.size(), "problem");
  if (!options.repair) return print_line(found + ". --repair rebuilds counters, the changes index and other indexes.");
  print_line(found + ", and repaired " + count_text(repaired) + "." +
             (repaired < report.problems.size() ? " The rest needs a backup." : ""));
}

}  // namespace

int check(const CheckOptions& options) {
  if (!std::filesystem::exists(std::filesystem::path(options.data) / "FORMAT")) {
    throw std::runtime_error(in_quotes(options.data) + " is not a data folder.");
  }
  std::signal(SIGPIPE, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("sectional"));
  spdlog::set_level(spdlog::level::err);
  const DataFolder folder(options.data);
  const Config config(options.configs, folder.saved_settings(), {});
  const auto report = check_store(folder.store(), options.repair ? CheckMode::repair : CheckMode::read_only,
                                  config.settings(), "/proc/self/exe");
  const bool is_sound = std::ranges::all_of(report.problems, &Problem::repaired);
  options.json ? print_json(report, is_sound) : print_text(report, options);
  return is_sound ? 0 : 1;
}

}  // namespace sectional
