#include <fmt/format.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/migrate/access.hpp"
#include "cli/migrate/database_move.hpp"
#include "cli/migrate/obstacles.hpp"

namespace sectional {
namespace {

std::string describe(const Move& move) {
  return move.partition ? fmt::format("{} (partition {} of {})", move.source, in_quotes(*move.partition), move.target)
                        : move.source;
}

int check_only(const MigrateOptions& options) {
  const auto moves = list_moves(options);
  const auto found = list_obstacles(options, moves);
  print_line(
      fmt::format("Checked {}, and found {}.", count_text(moves.size(), "database"), count_text(found, "obstacle")));
  return found == 0 ? 0 : 1;
}

void open_folded_database(const MigrateOptions& options, std::span<const Move> moves) {
  if (!options.into.empty()) open_partitions_to_owners(options, moves);
}

/// Copies what has changed, about once a second, until SIGINT or SIGTERM.
void follow(const MigrateOptions& options) {
  std::map<std::string, std::string> copied_through;
  std::vector<Move> moves;
  const auto copy_changed = [&] {
    moves = list_moves(options, moves);
    const auto is_known = [&](const Move& move) { return copied_through.contains(move.source); };
    if (!std::ranges::all_of(moves, is_known)) open_folded_database(options, moves);
    for (const auto& move : moves) {
      const auto sequence = JsonView(open_database(options.from, move.source).json("GET", ""))["update_seq"].as_text();
      const auto [entry, is_new] = copied_through.try_emplace(move.source);
      if (std::exchange(entry->second, sequence) == sequence) continue;
      DatabaseMove moving(options, move);
      if (const auto count = moving.copy_revisions(); count > 0)
        print_line(fmt::format("{}: copied {}.", describe(move), count_text(count, "revision")));
      if (is_new) moving.copy_the_rest();
    }
  };
  copy_changed();

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  print_message("Following. Stop the writers of the old server, and then press Ctrl-C to finish and compare.");
  for (const timespec pause{.tv_sec = 1}; sigtimedwait(&signals, nullptr, &pause) < 0;) copy_changed();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

/// Returns whether both sides end with the same leaves.
bool finish(const MigrateOptions& options, const Move& move) {
  DatabaseMove moving(options, move);
  const auto copied = moving.copy_revisions();
  moving.copy_the_rest();
  const auto found = moving.compare();
  const bool is_same = found.missing_on_target + found.missing_on_source == 0;
  const auto verdict = is_same ? "The leaves match: " + count_text(found.leaves)
                               : fmt::format("The leaves differ: the new server lacks {}, and the old one {}",
                                             count_text(found.missing_on_target), count_text(found.missing_on_source));
  print_line(fmt::format("{}: copied {}. {}.", describe(move), count_text(copied, "revision"), verdict));
  return is_same;
}

}  // namespace

int migrate_server(const MigrateOptions& options) {
  // The copier logs each revision that the new server refuses.
  spdlog::set_default_logger(spdlog::stderr_logger_st("migrate"));
  spdlog::set_pattern("%v");
  if (options.check) return check_only(options);
  if (options.follow) follow(options);
  const auto moves = list_moves(options);
  open_folded_database(options, moves);
  std::uint64_t different = 0;
  for (const auto& move : moves) different += finish(options, move) ? 0 : 1;
  if (different == 0) {
    print_line(
        fmt::format("Migrated {}. Server admins and settings are not copied.", count_text(moves.size(), "database")));
    return 0;
  }
  print_message(
      fmt::format("{} of {} did not match. If either server was written to meanwhile, stop that and run this again.",
                  count_text(different), count_text(moves.size(), "database")));
  return 1;
}

}  // namespace sectional
