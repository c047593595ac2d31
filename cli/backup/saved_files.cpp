#include "cli/backup/saved_files.hpp"

#include <fmt/core.h>

#include <fstream>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "server/backup/archive/archive.hpp"
#include "server/backup/backup_frames.hpp"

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

}  // namespace

bool is_saved_database(const std::string& location) {
  return !backups::DestinationOptions{location}.is_s3() && !fs::exists(fs::path(location) / backups::Archive::kMarker);
}

void read_frames(const fs::path& folder, const Manifest& manifest, const std::string& label,
                 const std::function<void(std::string_view)>& use) {
  auto files = manifest.files;
  files.push_back(manifest.local);
  std::uint64_t total = 0;
  for (const auto& file : files) total += file.bytes;
  ProgressBar progress(label, total, ProgressBar::Unit::bytes);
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

}  // namespace sectional
