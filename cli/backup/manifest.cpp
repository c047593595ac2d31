#include "cli/backup/manifest.hpp"

#include <fstream>
#include <sstream>

#include "base/crypto/crypto.hpp"
#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "server/backup/archive/archive.hpp"

namespace sectional {
namespace {

constexpr std::int64_t kFormat = 1;
constexpr std::size_t kMostDepth = 300;
constexpr std::uintmax_t kMostBytes = 128 << 20;

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Error::bad_request(std::string(Manifest::kFileName) + " is damaged: " + otherwise);
}

std::string text_in(JsonView object, const std::string& name) {
  expect(object[name].is_string(), "it lacks " + name + ".");
  return object[name].as_string();
}

std::uint64_t count_in(JsonView object, const std::string& name) {
  const auto count = object[name].as_integer().value_or(-1);
  expect(count >= 0, "it lacks " + name + ".");
  return static_cast<std::uint64_t>(count);
}

std::string checked_json(std::string_view text) {
  try {
    return parse_json(text, kMostDepth);
  } catch (const Error&) {
    throw Error::bad_request(std::string(Manifest::kFileName) + " is damaged: it is not JSON.");
  }
}

}  // namespace

bool Manifest::covers_all_hashes() const {
  std::uint64_t covered = 0;
  for (const auto& file : files) covered += std::uint64_t{file.range.last} - file.range.first + 1;
  return covered == std::uint64_t{1} << 32;
}

std::string Manifest::text() const {
  std::string backup;
  JsonWriter json(backup);
  json.begin_object().member("database", description.name).member("instance", instance);
  json.member("partitioned", description.partitioned).member("shards", description.shards);
  json.key("security").raw(description.security).key("revs_limit").raw(description.revs_limit);
  json.key("purged_infos_limit").raw(description.purged_infos_limit).key("expiry").raw(description.expiry);
  json.key("auto_purge").raw(description.auto_purge).key("quotas").raw(description.quotas).key("files").begin_array();
  for (const auto& file : files) {
    json.begin_object().member("range", file.range.text()).member("bytes", file.bytes);
    json.member("sha256", file.sha256).end_object();
  }
  json.end_array().key("local").begin_object().member("bytes", local.bytes).member("sha256", local.sha256).end_object();
  json.member("global_by_default", description.global_by_default).end_object();

  std::string whole;
  JsonWriter outer(whole);
  outer.begin_object().member("format", kFormat).member("sha256", to_hex(sha256({backup})));
  outer.key("backup").raw(backup).end_object();
  return whole + '\n';
}

Manifest Manifest::parse(std::string_view text) {
  const auto whole = checked_json(text);
  const auto format = count_in(JsonView(whole), "format");
  if (format != kFormat) {
    throw Error::bad_request("The backup has format " + std::to_string(format) + ", which this version cannot read.");
  }
  const auto backup = JsonView(whole)["backup"];
  expect(text_in(JsonView(whole), "sha256") == to_hex(sha256({backup.text()})), "its checksum does not match.");
  expect(backup["security"].is_object(), "it lacks security.");
  Manifest manifest{
      {text_in(backup, "database"), backup["partitioned"].is_true(), backup["global_by_default"].is_true(),
       count_in(backup, "shards"), 0, std::string(backup["security"].text()),
       std::to_string(count_in(backup, "revs_limit")), std::to_string(count_in(backup, "purged_infos_limit"))},
      text_in(backup, "instance")};
  // The first release had no policies.
  auto& description = manifest.description;
  if (backup["expiry"]) description.expiry = backup["expiry"].text();
  if (backup["auto_purge"]) description.auto_purge = backup["auto_purge"].text();
  if (backup["quotas"]) description.quotas = backup["quotas"].text();
  for (const auto file : backup["files"].elements()) {
    const auto range = HashRange::parse(text_in(file, "range"));
    expect(range && (manifest.files.empty() || manifest.files.back().range.last < range->first), "a range is wrong.");
    manifest.files.push_back({range.value(), count_in(file, "bytes"), text_in(file, "sha256")});
  }
  expect(!manifest.files.empty(), "it lists no files.");
  manifest.local.bytes = count_in(backup["local"], "bytes");
  manifest.local.sha256 = text_in(backup["local"], "sha256");
  return manifest;
}

Manifest Manifest::read(const std::filesystem::path& folder) {
  const auto path = folder / kFileName;
  const std::ifstream file(path, std::ios::binary);
  if (!file)
    throw Error::bad_request(folder.string() + " holds no finished backup: neither " + kFileName + " nor " +
                             backups::Archive::kMarker + " can be read.");
  expect(std::filesystem::file_size(path) <= kMostBytes, "it is too large.");
  std::ostringstream text;
  text << file.rdbuf();
  return parse(text.str());
}

}  // namespace sectional
