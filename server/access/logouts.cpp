#include "server/access/logouts.hpp"

#include <algorithm>
#include <fstream>
#include <ranges>
#include <sstream>

#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_view.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/durable_file.hpp"

namespace sectional {
namespace {

/// How long after a logout the session's last token may be dated. A node whose clock is ahead, or that has not heard of
/// the logout yet, can issue such a token.
constexpr std::chrono::minutes kLeeway{1};
/// The most expired records that one logout removes. It is well within what etcd takes in one transaction.
constexpr std::size_t kMostSwept = 64;
constexpr std::size_t kAccountBytes = 12;
const std::string kEveryone = "@";

std::string account_key(std::string_view name) {
  return to_hex(sha256({name}).substr(0, kAccountBytes));
}

std::string text_of(WallTime time) {
  return std::to_string(time.time_since_epoch().count());
}

/// The entries of a map whose keys start with `prefix`. Keys are ASCII.
template <class Map>
auto with_prefix(const Map& map, const std::string& prefix) {
  return std::ranges::subrange(map.lower_bound(prefix), map.lower_bound(prefix + '\x7f'));
}

}  // namespace

Logouts::Logouts(std::filesystem::path file, LogoutLimits limits) : file_(std::move(file)), limits_(limits) {
  if (!std::filesystem::exists(file_)) return;
  try {
    std::ostringstream text;
    text << std::ifstream(file_).rdbuf();
    const auto json = parse_json(text.str(), 1);
    Changes stored;
    for (const auto& [key, time] : JsonView(json).members()) stored[key.as_string()] = std::string(time.text());
    apply(stored, records_);
  } catch (const Error& error) {
    throw std::runtime_error("Cannot read " + file_.string() + ": " + error.reason());
  }
}

void Logouts::apply(const Changes& changes, Records& records) {
  for (const auto& [key, text] : changes) {
    if (!text) {
      records.erase(key);
    } else if (const auto time = parse_integer<std::int64_t>(*text)) {
      records[key] = WallTime(std::chrono::milliseconds(*time));
    } else {
      throw Error::corrupt("The record of a logout has no time.");
    }
  }
}

void Logouts::adopt(const Changes& changes) {
  {
    const std::lock_guard lock(mutex_);
    apply(changes, records_);
  }
  std::vector<Scope> accounts;
  for (const auto& [key, time] : changes) {
    if (time && !key.starts_with(kEveryone))
      accounts.emplace_back(PartitionKey::parse(key.substr(0, 2 * kAccountBytes)));
  }
  if (!accounts.empty()) signal_->notify({std::move(accounts)});
}

ChangeSignal::Subscription Logouts::subscribe(std::string_view name, std::function<void()> callback) {
  return signal_->subscribe(PartitionKey::parse(account_key(name)), std::move(callback));
}

void Logouts::hand_over() {
  if (!std::filesystem::exists(file_)) return;
  Changes changes;
  if (const std::shared_lock lock(mutex_); !records_.empty()) {
    move_cut_off(kEveryone, std::ranges::max(std::views::values(records_)), changes);
  }
  save(changes);
  std::filesystem::remove(file_);
}

std::optional<WallTime> Logouts::cut_off(const std::string& prefix) const {
  const auto found = with_prefix(records_, prefix);
  return found.empty() ? std::nullopt : std::optional(std::ranges::max(std::views::values(found)));
}

bool Logouts::has_ended(const SessionToken& token) const {
  const std::shared_lock lock(mutex_);
  if (records_.empty()) return false;
  const auto account = account_key(token.name);
  return records_.contains(account + '/' + to_hex(token.session)) || token.started() <= cut_off(account + '@') ||
         token.issued <= cut_off(kEveryone);
}

void Logouts::move_cut_off(const std::string& prefix, WallTime time, Changes& changes) const {
  time = std::max(time, cut_off(prefix).value_or(time));
  for (const auto& [key, earlier] : with_prefix(records_, prefix)) changes[key] = std::nullopt;
  changes[prefix + text_of(time)] = text_of(time);
}

void Logouts::sweep(WallTime expired_before, Changes& changes) const {
  std::optional<WallTime> newest;
  for (const auto& [key, time] : records_) {
    if (changes.size() == kMostSwept) break;
    if (key.starts_with(kEveryone) || time + kLeeway >= expired_before) continue;
    changes[key] = std::nullopt;
    newest = std::max(time, newest.value_or(time));
  }
  if (newest) move_cut_off(kEveryone, *newest + kLeeway, changes);
}

void Logouts::end(const SessionToken& token, WallTime now, std::chrono::milliseconds life) {
  const auto account = account_key(token.name);
  Changes changes;
  {
    const std::shared_lock lock(mutex_);
    sweep(now - life, changes);
    const auto is_live = [&](const auto& record) { return record.second + kLeeway >= now - life; };
    const auto count = [&](const auto& some) { return static_cast<std::size_t>(std::ranges::count_if(some, is_live)); };
    if (count(records_) < limits_.total && count(with_prefix(records_, account + '/')) < limits_.per_account) {
      changes[account + '/' + to_hex(token.session)] = text_of(now);
    } else {
      move_cut_off(account + '@', std::max(now, token.started()), changes);
    }
  }
  save(changes);
}

void Logouts::save(const Changes& changes) {
  if (share_) {
    share_(changes);
    return adopt(changes);
  }
  const std::lock_guard writing(file_mutex_);
  // On a standalone node, only a holder of `file_mutex_` changes the records, so reading them needs no other lock.
  auto records = records_;
  apply(changes, records);
  const auto text = json_object([&](JsonWriter& json) {
    for (const auto& [key, time] : records) json.key(key).raw(text_of(time));
  });
  replace_file(file_, text + '\n');
  adopt(changes);
}

}  // namespace sectional
