#include <fmt/core.h>

#include "cli/backup/restore_moment.hpp"
#include "cli/backup/saved_files.hpp"
#include "cli/backup/target.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

void restore_saved_database(const RestoreOptions& options) {
  const auto& folder = options.from.location;
  const auto manifest = Manifest::read(folder);
  if (options.all || options.at || options.source || options.partition) {
    throw Error::bad_request(folder +
                             " is one database at one moment. --all, --at, --source and --partition need the "
                             "continuous backup that the setting backup/destination makes.");
  }
  RestoreTarget target(options.database, manifest.description, options.shards);
  auto& remote = target.remote();
  target.check();
  read_frames(folder, manifest, "Checking", [](std::string_view /*frames*/) {});
  if (options.dry_run) return print_line(fmt::format("Would restore {} to {}.", folder, remote.label()));

  const auto post = [&](std::string_view frames) { post_frames(remote, frames); };
  target.restore([&] { read_frames(folder, manifest, "Restoring", post); }, false);
  if (!manifest.covers_all_hashes()) {
    print_message(
        "The backup has only some of its database's shards. A replication into it would skip the other shards' "
        "documents, unless you delete its checkpoint from _local_docs.");
  }
}

}  // namespace

int restore(const RestoreOptions& options) {
  if (!options.all && options.database.name.empty()) throw Error::bad_request("--db is required, or --all.");
  // A faulty URL is reported before any time is spent on the backup.
  if (!options.all) const Remote checked(options.database);
  is_saved_database(options.from.location) ? restore_saved_database(options) : restore_moment(options);
  return 0;
}

}  // namespace sectional
