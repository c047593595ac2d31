#include "server/backup/archive/records.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

template <>
struct nlohmann::adl_serializer<sectional::WallTime> {
  static void to_json(json& out, sectional::WallTime time) { out = time.time_since_epoch().count(); }
  static void from_json(const json& in, sectional::WallTime& time) {
    time = sectional::wall_time(in.get<std::int64_t>());
  }
};

namespace sectional::backups {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LogPoint, position, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Description, name, partitioned, global_by_default, shards, copies, security,
                                   revs_limit, purged_infos_limit, expiry, auto_purge, quotas)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, database, chain, shard, reached, until, weight, has_ended, has_base)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Heartbeat, writer, expires, chains, described)

namespace {

constexpr std::string_view kLog = "log";

std::int64_t count_of(WallTime time) {
  return time.time_since_epoch().count();
}

/// The numbers that the pieces from `first` on spell. Nothing unless they are `count` numbers.
std::optional<std::vector<std::uint64_t>> numbers_in(const std::vector<std::string_view>& pieces, std::size_t first,
                                                     std::size_t count) {
  if (pieces.size() != first + count) return std::nullopt;
  std::vector<std::uint64_t> numbers;
  for (auto at = first; at < pieces.size(); ++at) {
    const auto number = parse_integer<std::int64_t>(pieces[at]).value_or(-1);
    if (number < 0) return std::nullopt;
    numbers.push_back(static_cast<std::uint64_t>(number));
  }
  return numbers;
}

}  // namespace

std::string names::of_record(const std::string& database, const std::string& kind, WallTime time) {
  return fmt::format("{}/{}.{}.{}", kCatalog, database, kind, count_of(time));
}

std::string names::of_end(const Progress& progress) {
  return fmt::format("{}/{}.{}.{}", kCatalog, progress.database, kEnd, progress.chain);
}

std::string names::of_chain(const std::string& database, const std::string& chain) {
  return fmt::format("{}/{}/{}", kData, database, chain);
}

std::vector<std::string_view> names::pieces(std::string_view name) {
  std::vector<std::string_view> found;
  for_each_piece(name.substr(name.rfind('/') + 1), '.', [&](std::string_view piece) { found.push_back(piece); });
  return found;
}

std::optional<WallTime> names::time_in(std::string_view piece) {
  const auto number = parse_integer<std::int64_t>(piece);
  return number ? std::optional(wall_time(*number)) : std::nullopt;
}

std::string Base::name() const {
  return fmt::format("{}/{}.{}.{}.{}.{}.{}.{}.{}.{}.{}", names::kCatalog, database, names::kBase, chain, range.text(),
                     shard, static_cast<int>(kind), count_of(time), position, parts, bytes);
}

std::optional<Base> Base::of_name(std::string_view name) {
  const auto pieces = names::pieces(name);
  const auto numbers = numbers_in(pieces, 4, 6);
  const auto range = numbers ? HashRange::parse(pieces[3]) : std::nullopt;
  if (!range || pieces[1] != names::kBase || (*numbers)[1] > static_cast<std::uint64_t>(Kind::snapshot))
    return std::nullopt;
  const auto& n = *numbers;
  return Base{std::string(pieces[0]),
              std::string(pieces[2]),
              static_cast<std::uint32_t>(n[0]),
              *range,
              static_cast<Kind>(n[1]),
              wall_time(n[2]),
              n[3],
              n[4],
              n[5]};
}

std::string Base::part_name(std::uint64_t part) const {
  return fmt::format("{}/{}.{}.{}", names::of_chain(database, chain), names::kBase, count_of(time), part);
}

std::string Segment::name(const std::string& database, const std::string& chain) const {
  return fmt::format("{}/{}.{}.{}.{}.{}", names::of_chain(database, chain), kLog, after.position, count_of(after.time),
                     last.position, count_of(last.time));
}

std::optional<Segment> Segment::of_name(std::string_view name) {
  const auto pieces = names::pieces(name);
  const auto numbers = numbers_in(pieces, 1, 4);
  if (!numbers || pieces[0] != kLog || (*numbers)[2] <= (*numbers)[0]) return std::nullopt;
  const auto& n = *numbers;
  return Segment{{n[0], wall_time(n[1])}, {n[2], wall_time(n[3])}};
}

template <class Record>
std::string encode(const Record& record) {
  // A setting may have bytes that are not UTF-8.
  return nlohmann::json(record).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <class Record>
Record decode(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<Record>();
  } catch (const nlohmann::json::exception& error) {
    throw Error::corrupt(std::string("A record of the backup is malformed: ") + error.what());
  }
}

template std::string encode(const Description&);
template std::string encode(const Progress&);
template std::string encode(const Heartbeat&);
template std::string encode(const SavedSettings&);
template std::string encode(const std::vector<std::uint32_t>&);
template Description decode(const std::string&);
template Progress decode(const std::string&);
template Heartbeat decode(const std::string&);
template SavedSettings decode(const std::string&);
template std::vector<std::uint32_t> decode(const std::string&);

}  // namespace sectional::backups
