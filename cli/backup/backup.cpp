#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "cli/backup/manifest.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "cli/common/remote.hpp"
#include "config/durable_file.hpp"
#include "server/backup/backup_frames.hpp"

namespace sectional {
namespace {

namespace fs = std::filesystem;

struct WantedShard {
  HashRange range;
  /// An estimate of the size of the shard's file, for the progress bar.
  std::uint64_t bytes;
};

Manifest describe(Remote& remote, const std::string& name) {
  const auto text = remote.json("GET", "");
  const JsonView info(text);
  backups::Description description{name,
                                   info["props"]["partitioned"].is_true(),
                                   info["default_index_scope"].equals("global"),
                                   static_cast<std::uint64_t>(info["cluster"]["q"].as_integer().value_or(1)),
                                   0,
                                   remote.json("GET", "/_security"),
                                   remote.json("GET", "/_revs_limit"),
                                   remote.json("GET", "/_purged_infos_limit")};
  // A server of the first release has no policies, and takes these paths for illegal ids.
  if (const auto reply = remote.send({"GET", "/_expiry"}); reply.status != 400) {
    description.expiry = remote.json_of(reply);
    const auto auto_purge = remote.json("GET", "/_auto_purge");
    description.auto_purge = json_object([&](JsonWriter& json) {
      for (const auto& member : JsonView(auto_purge).members()) {
        if (!member.name.equals("held_by")) json.raw(member.text());
      }
    });
    if (description.partitioned) description.quotas = remote.json("GET", "/_quotas");
  }
  return {std::move(description), info["instance_start_time"].string_or("")};
}

std::vector<WantedShard> list_shards(Remote& remote, const std::optional<std::string>& only) {
  const auto text = remote.json("GET", "/_shards?stats=true");
  const auto all = JsonView(text)["stats"];
  if (!all.is_object())
    throw Error::bad_request(remote.label() + " is not on a Sectional server. Replicate it instead.");
  std::vector<WantedShard> shards;
  for (const auto& [name, stats] : all.members()) {
    const auto range = HashRange::parse(name.as_string());
    if (!range || (only && HashRange::parse(*only) != range)) continue;
    shards.push_back({*range, static_cast<std::uint64_t>(stats["sizes"]["active"].as_integer().value_or(0))});
  }
  if (shards.empty()) {
    throw Error::bad_request(fmt::format("The database has no shard with the range {}. {}/_shards lists them.",
                                         in_quotes(only.value_or("")), remote.label()));
  }
  return shards;
}

/// The manifest of the backup that is in the folder already, if any. Throws unless the folder is missing or empty, or
/// the new backup adds a single range of the same database that the old one lacks.
std::optional<Manifest> earlier_backup(const BackupOptions& options, const Manifest& current, HashRange added) {
  const fs::path folder(options.folder);
  if (!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) return std::nullopt;
  if (!options.range || !fs::exists(folder / Manifest::kFileName)) {
    throw Error::bad_request(options.folder + " is not an empty folder. A backup never replaces anything.");
  }
  auto earlier = Manifest::read(folder);
  if (earlier.description.name != current.description.name || earlier.instance != current.instance) {
    throw Error::bad_request(options.folder + " holds a backup of another database.");
  }
  for (const auto& file : earlier.files) {
    if (file.range.overlaps(added)) throw Error::bad_request(options.folder + " has " + file.name() + " already.");
  }
  return earlier;
}

BackupFile download(Remote& remote, BackupFile file, const fs::path& folder,
                    const std::function<void(std::size_t)>& on_progress) {
  const auto path = folder / file.name();
  // Create the file empty first, so that only its owner can ever read it.
  replace_file(path, {});
  std::ofstream out(path, std::ios::binary);
  const auto check_written = [&] {
    if (!out) throw std::system_error(errno, std::generic_category(), "Cannot write " + path.string());
  };
  DigestStream digest(Digest::sha256);
  FrameCutter frames;
  HttpRequest request{
      .method = "GET",
      .target = fmt::format("/_backup?range={}&part={}", file.range.text(), file.is_local ? "local" : "documents")};
  request.download = [&](std::string_view bytes) {
    out << bytes;
    check_written();
    digest.update(bytes);
    frames.take(bytes);
    file.bytes += bytes.size();
    on_progress(bytes.size());
  };
  if (const auto reply = remote.send(std::move(request)); reply.status != 200) throw remote.failure(reply);
  // A proxy may end a body that was cut as if it were whole.
  if (!frames.ended_well()) {
    throw Error::internal("bad_answer", remote.label() + " sent " + file.name() + " cut short or damaged. Try again.");
  }
  out.close();
  check_written();
  sync_file(path);
  file.sha256 = to_hex(digest.finish());
  return file;
}

}  // namespace

int back_up(const BackupOptions& options) {
  Remote remote(options.database);
  const auto shards = list_shards(remote, options.range);
  auto manifest = describe(remote, options.database.name);
  const auto earlier = earlier_backup(options, manifest, shards.front().range);
  if (earlier) manifest.files = earlier->files;
  const fs::path folder(options.folder);
  fs::create_directories(folder);

  std::uint64_t expected = 0;
  for (const auto& shard : shards) expected += shard.bytes;
  ProgressBar progress("Backing up", expected, ProgressBar::Unit::bytes);
  std::uint64_t received = 0;
  const auto advance = [&](std::size_t bytes) { progress.set(std::min(received += bytes, expected)); };
  try {
    manifest.local = earlier ? earlier->local : download(remote, manifest.local, folder, advance);
    for (const auto& shard : shards) manifest.files.push_back(download(remote, {shard.range}, folder, advance));
    if (describe(remote, options.database.name).instance != manifest.instance) {
      throw Error::bad_request("The database was deleted and made anew during the backup.");
    }
  } catch (const std::exception&) {
    std::error_code ignored;
    for (const auto& shard : shards) fs::remove(folder / BackupFile{shard.range}.name(), ignored);
    if (!earlier) fs::remove(folder / manifest.local.name(), ignored);
    throw;
  }
  std::ranges::sort(manifest.files, {}, [](const BackupFile& file) { return file.range.first; });
  replace_file(folder / Manifest::kFileName, manifest.text());

  progress.clear();
  print_line(fmt::format("Saved {} of {} to {}: {}.", count_text(shards.size(), "shard"), remote.label(),
                         options.folder, count_text(received, "byte")));
  return 0;
}

}  // namespace sectional
