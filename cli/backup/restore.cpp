#include <fmt/core.h>

#include <fstream>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "cli/backup/manifest.hpp"
#include "cli/common/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "cli/common/remote.hpp"
#include "server/backup/backup_frames.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPieceBytes = 2 << 20;

/// Calls `use` with each piece of a file. Throws first if the file's size is wrong, and last if its checksum is.
void read_checked(const fs::path& folder, const BackupFile& file, const std::function<void(std::string_view)>& use) {
  const auto path = folder / file.name();
  const auto damaged = [&](const std::string& how) { return Error::bad_request(path.string() + " " + how); };
  std::ifstream in(path, std::ios::binary);
  if (!in) throw damaged("is missing, or cannot be read.");
  if (const auto size = fs::file_size(path); size != file.bytes) {
    throw damaged(fmt::format("is damaged: it has {} and not {}.", count_text(size, "byte"), count_text(file.bytes)));
  }
  DigestStream digest(Digest::sha256);
  for (std::string buffer(kPieceBytes, '\0'); in;) {
    in.read(buffer.data(), std::ssize(buffer));
    const std::string_view piece(buffer.data(), static_cast<std::size_t>(in.gcount()));
    digest.update(piece);
    use(piece);
  }
  if (to_hex(digest.finish()) != file.sha256) throw damaged("is damaged: its checksum does not match.");
}

/// Calls `use` with all the backup's frames in order, several whole frames at a time.
void read_frames(const fs::path& folder, const Manifest& manifest, const std::string& label,
                 const std::function<void(std::string_view)>& use) {
  auto files = manifest.files;
  files.push_back(manifest.local);
  std::uint64_t total = 0;
  for (const auto& file : files) total += file.bytes;
  ProgressBar progress(label, total);
  std::uint64_t done = 0;
  for (const auto& file : files) {
    FrameCutter cutter;
    read_checked(folder, file, [&](std::string_view piece) {
      if (const auto frames = cutter.take(piece); !frames.empty()) use(frames);
      progress.set(done += piece.size());
    });
    if (!cutter.ended_well())
      throw Error::bad_request((folder / file.name()).string() + " is damaged: it is cut short.");
  }
}

/// Returns whether the target database exists. Throws if it exists and cannot take the backup.
bool check_target(Remote& remote, const Manifest& manifest, const RestoreOptions& options) {
  const auto reply = remote.send({.method = "GET", .target = ""});
  if (reply.status == 404) return false;
  const auto text = remote.json_of(reply);
  const JsonView info(text);
  const auto refusal = [&](const std::string& why) { return Error::bad_request(remote.label() + " " + why); };
  if (info["doc_count"].as_integer() != 0 || info["doc_del_count"].as_integer() != 0 ||
      JsonView(remote.json("GET", "/_local_docs?limit=1"))["rows"].size() > 0) {
    throw refusal("is not empty. Restore into a new database, or delete this one first.");
  }
  if (info["props"]["partitioned"].is_true() != manifest.partitioned) {
    throw refusal(manifest.partitioned ? "is not partitioned, and the backup is."
                                       : "is partitioned, and the backup is not.");
  }
  if (info["default_index_scope"].equals("global") != manifest.global_by_default) {
    throw refusal("gives design documents another default scope than the backup's. Delete it first.");
  }
  const auto shards = static_cast<std::uint64_t>(info["cluster"]["q"].as_integer().value_or(0));
  if (options.shards.value_or(shards) != shards) {
    throw refusal("exists with " + count_text(shards, "shard") + ". Leave --shards out, or delete it first.");
  }
  return true;
}

void fill(Remote& remote, const Manifest& manifest, const fs::path& folder) {
  remote.json("PUT", "/_revs_limit", manifest.revs_limit);
  remote.json("PUT", "/_purged_infos_limit", manifest.purged_infos_limit);
  read_frames(folder, manifest, "Restoring", [&](std::string_view frames) {
    remote.json_of(remote.send({"POST", "/_restore", frames, {{"content-type", "application/octet-stream"}}}));
  });
}

/// A server may always refuse `_security`: that of `_users` is not editable by default. That is only a warning, since
/// the data is restored all the same, and the database keeps the rights that it has.
void restore_security(Remote& remote, const Manifest& manifest) {
  // A backup made by the first release may hold misspelt members, which the server refuses.
  const auto security = Security(JsonView(manifest.security)).corrected_json();
  if (remote.json("GET", "/_security") == security) return;
  const auto reply = remote.send({"PUT", "/_security", security});
  try {
    remote.json_of(reply);
  } catch (const Error& refusal) {
    if (reply.status != 403) throw;
    print_message(
        fmt::format("{} keeps its own _security, since the backup's was refused. {} The backup's is in manifest.json.",
                    remote.label(), refusal.reason()));
  }
}

}  // namespace

int restore(const RestoreOptions& options) {
  Remote remote(options.database);
  const auto manifest = Manifest::read(options.folder);
  check_target(remote, manifest, options);
  read_frames(options.folder, manifest, "Checking", [](std::string_view /*frames*/) {});

  // Check the target again, since reading the backup may have taken long.
  if (!check_target(remote, manifest, options)) {
    remote.json("PUT", fmt::format("?partitioned={}&q={}&default_index_scope={}", manifest.partitioned,
                                   options.shards.value_or(manifest.shards),
                                   manifest.global_by_default ? "global" : "partitioned"));
  }
  try {
    fill(remote, manifest, options.folder);
    // Last, so that a new database's members see it only once it is whole.
    restore_security(remote, manifest);
  } catch (const std::exception&) {
    print_message(remote.label() + " holds only a part of the backup. Delete it before you try again.");
    throw;
  }

  const auto info = remote.json("GET", "");
  const auto count = [&](JsonView number) { return static_cast<std::uint64_t>(number.as_integer().value_or(0)); };
  print_line(fmt::format("Restored {} to {}, in {}.", count_text(count(JsonView(info)["doc_count"]), "document"),
                         remote.label(), count_text(count(JsonView(info)["cluster"]["q"]), "shard")));
  if (!manifest.covers_all_hashes()) {
    print_message(
        "The backup has only some of its database's shards. A replication into it would skip the other shards' "
        "documents, unless you delete its checkpoint from _local_docs.");
  }
  return 0;
}

}  // namespace sectional
