#include <fmt/core.h>

#include <algorithm>

#include "base/timestamp.hpp"
#include "cli/backup/opened_backup.hpp"
#include "cli/backup/saved_files.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "cluster/replica/payload.hpp"

namespace sectional {
namespace {

class Verification {
 public:
  explicit Verification(const FromOptions& options) : backup_(options) {}

  bool run() {
    const auto& inventory = backup_.inventory;
    for (const auto& [name, fault] : inventory.faults) report(fault.reason());
    if (inventory.heartbeats.empty()) report("The backup is empty, or the files of its folder nodes are missing.");
    if (inventory.settings_at.empty()) report("The backup's file of settings is missing.");
    read_all_files();
    // A server may have added and removed files meanwhile.
    const auto latest = backups::InventoryReader(backup_.archive).read();
    for (const auto& [uuid, history] : latest.databases) check_history(history);
    print_line(fmt::format("Read {} of {}, and found {}.", count_text(files_.size(), "file"),
                           count_text(backup_.archive.bytes_read(), "byte"), count_text(problems_.size(), "problem")));
    return problems_.empty();
  }

 private:
  void report(const std::string& problem) {
    if (problems_.insert(problem).second) print_message(problem);
  }

  void examine(const std::function<void()>& look) {
    try {
      look();
    } catch (const Error& error) {
      if (error.cause() != ErrorCause::data_corruption) throw;
      report(error.reason());
    }
  }

  void read_file(const std::string& name) const {
    if (name.starts_with(backups::names::kCatalog)) return void(backup_.archive.read(name));
    backup_.archive.read_changes(name, std::nullopt,
                                 [](const backups::Change& change) { cluster::decode_payload(change.payload); });
  }

  void read_all_files() {
    const auto& archive = backup_.archive;
    auto files = archive.list(backups::names::kCatalog);
    std::ranges::move(archive.list(backups::names::kData), std::back_inserter(files));
    std::uint64_t total = 0;
    for (const auto& file : files) total += file.bytes;
    ProgressBar progress("Verifying", total, ProgressBar::Unit::bytes);
    for (std::uint64_t done = 0; const auto& file : files) {
      examine([&] {
        try {
          files_.insert(file.name);
          read_file(file.name);
        } catch (const Error&) {
          const auto others = archive.list(file.name.substr(0, file.name.rfind('/')));
          if (std::ranges::count(others, file.name, &backups::Destination::File::name) > 0) throw;
          files_.erase(file.name);
        }
      });
      progress.set(done += file.bytes);
    }
  }

  void check_history(const backups::History& history) {
    for (const auto& [id, chain] : history.chains) {
      for (const auto& base : chain.bases) {
        for (std::uint64_t part = 0; part < base.parts; ++part) {
          if (!files_.contains(base.part_name(part))) examine([&] { read_file(base.part_name(part)); });
        }
      }
      if (const auto& progress = chain.progress; progress && !chain.bases.empty())
        examine([&] { segments_for(backup_.archive, chain.bases.front(), *progress, WallTime::max()); });
    }
    if (!history.description) return;
    const auto name = in_quotes(history.description->name);
    const auto windows = history.windows();
    if (windows.empty() && !history.deleted_at) {
      history.is_on_its_way(SystemTime().wall())
          ? print_line(name + ": not whole yet")
          : report("No moment of " + name + " can be restored. Files are missing.");
    }
    const auto has_lost_base = [&](const auto& entry) {
      const auto& progress = entry.second.progress;
      return entry.second.bases.empty() && progress && progress->has_base && progress->until > windows.back().to;
    };
    if (!windows.empty() && !history.deleted_at && std::ranges::any_of(history.chains, has_lost_base))
      report(name + " cannot be restored after " + timestamp_text(windows.back().to) + ". A shard's base is missing.");
    if (!windows.empty())
      print_line(fmt::format("{}{}: {}", name, history.deleted_at ? " (deleted)" : "", windows_text(windows)));
  }

  const OpenedBackup backup_;
  std::set<std::string> files_;
  std::set<std::string> problems_;
};

}  // namespace

int verify_backup(const FromOptions& options) {
  if (!is_saved_database(options.location)) return Verification(options).run() ? 0 : 1;
  const auto manifest = Manifest::read(options.location);
  read_frames(options.location, manifest, "Verifying", [](std::string_view /*frames*/) {});
  print_line(fmt::format("Read {} of {}, and found 0 problems.", count_text(manifest.files.size() + 1, "file"),
                         in_quotes(manifest.description.name)));
  return 0;
}

}  // namespace sectional
