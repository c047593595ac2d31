#include "cli/migrate/database_move.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "cli/migrate/access.hpp"
#include "model/ids.hpp"
#include "server/replicator/copier.hpp"

namespace sectional {
namespace {

using replicator::ChangesPage;
using replicator::Leaves;

constexpr std::size_t kPageRows = 500;
constexpr std::uint64_t kTries = 5;
constexpr std::uint64_t kMostShownDifferences = 10;

/// The login goes with each request, since a session for each of many small databases would cost more.
replicator::Endpoint endpoint_in(const Remote& remote, const std::optional<std::string>& partition) {
  auto endpoint = remote.endpoint();
  if (const auto login = std::exchange(endpoint.login, std::nullopt))
    endpoint.headers.emplace_back("authorization", "Basic " + login->basic_token());
  if (partition) endpoint.partition_path = "/_partition/" + url_encode(*partition);
  return endpoint;
}

std::uint64_t documents_in(JsonView info) {
  return static_cast<std::uint64_t>(info["doc_count"].as_integer().value_or(0) +
                                    info["doc_del_count"].as_integer().value_or(0));
}

/// Whether a local document is not one of those in which CouchDB keeps track of its own shards and indexes.
bool is_applications(std::string_view id) {
  const auto is_of = [&](std::string_view prefix) { return id.starts_with(prefix); };
  constexpr std::array kCouchDbs{"_local/shard-sync-", "_local/purge-mem3-", "_local/purge-mrview-",
                                 "_local/purge-dreyfus-", "_local/purge-nouveau-"};
  return is_local_id(id) && std::ranges::none_of(kCouchDbs, is_of);
}

std::string content_of_local(JsonView document) {
  return json_object([&](JsonWriter& json) {
    for (const auto& member : document.members()) {
      if (!member.name.equals("_id") && !member.name.equals("_rev")) json.raw(member.text());
    }
  });
}

}  // namespace

DatabaseMove::DatabaseMove(const MigrateOptions& options, Move move)
    : move_(std::move(move)),
      id_prefix_(move_.partition ? *move_.partition + ":" : ""),
      source_(open_database(options.from, move_.source)),
      target_(open_database(options.to, move_.target)),
      source_endpoint_(endpoint_in(source_, std::nullopt)),
      target_endpoint_(endpoint_in(target_, move_.partition)),
      source_peer_(source_endpoint_, {source_.connection(), time_, kTries, [] {}}, {}),
      target_peer_(target_endpoint_, {target_.connection(), time_, kTries, [] {}}, {}),
      checkpoint_name_("migrated-" + to_hex(sha256({source_.label()}).substr(0, 16))) {
  if (source_.label() == target_.label()) throw Error::bad_request("--from and --url name the same server.");
  // What is too large is for the target to say.
  settings_.max_document_size.assign("infinity");
  settings_.max_attachment_size.assign("infinity");
  open_target();
}

void DatabaseMove::open_target() {
  const auto source_info = source_.json("GET", "");
  documents_ = documents_in(JsonView(source_info));
  const bool partitioned = move_.partition || JsonView(source_info)["props"]["partitioned"].is_true();
  ensure_database(target_, partitioned);
  if (target_peer_.read_local(checkpoint_name_)) return;
  if (move_.target != "_users" && documents_in(JsonView(target_.json("GET", target_endpoint_.partition_path))) > 0) {
    throw Error::bad_request(target_.label() + target_endpoint_.partition_path + " holds documents that are not from " +
                             source_.label() + ". Delete it first, or leave it out with --db.");
  }
  write_checkpoint("0");
}

bool DatabaseMove::is_copied(std::string_view id) const {
  // CouchDB's rules for users are a design document. Here they are built in.
  return move_.partition ? !is_design_id(id) : move_.source != "_users" || id != "_design/_auth";
}

void DatabaseMove::read_feed(replicator::Peer& peer, replicator::Parameters parameters, const UsePage& use) {
  parameters["style"] = "all_docs";
  parameters["limit"] = parameters["seq_interval"] = std::to_string(kPageRows);
  for (bool has_more = true; has_more;) {
    auto page = peer.changes(parameters, "{}");
    has_more = page.changes.size() == kPageRows || (!page.changes.empty() && page.pending != 0);
    parameters["since"] = JsonView(page.last_seq).as_text();
    use(page);
  }
}

std::uint64_t DatabaseMove::copy_revisions() {
  replicator::Progress progress;
  replicator::Copier copier(source_peer_, target_peer_, settings_, std::filesystem::temp_directory_path(), progress);
  copier.prefix_ids(id_prefix_);
  ProgressBar bar("Copying " + move_.source, documents_, ProgressBar::Unit::documents);
  const auto checkpoint = target_peer_.read_local(checkpoint_name_).value_or("{}");
  const auto since = JsonView(checkpoint)["since"];
  read_feed(source_peer_, {{"since", since ? since.as_text() : "0"}}, [&](ChangesPage& page) {
    if (page.changes.empty()) return;
    std::erase_if(page.changes, [](const Leaves& leaves) { return is_design_id(leaves.id); });
    copier.copy(std::move(page.changes));
    write_checkpoint(page.last_seq);
    bar.set(documents_ - std::min(documents_, static_cast<std::uint64_t>(page.pending.value_or(0))));
  });
  // Design documents go last, or their validation functions would refuse documents that are older than they.
  read_feed(source_peer_, {{"filter", "_design"}}, [&](ChangesPage& page) {
    std::erase_if(page.changes, [&](const Leaves& leaves) { return !is_copied(leaves.id); });
    copier.copy(std::move(page.changes));
  });
  return progress.docs_written;
}

void DatabaseMove::write_local(const std::string& name, JsonView body) {
  const auto stored = target_peer_.read_local(name).value_or("");
  auto content = content_of_local(body);
  if (!stored.empty() && content == content_of_local(JsonView(stored))) return;
  if (!stored.empty())
    content.insert(1, "\"_rev\":" + std::string(JsonView(stored)["_rev"].text()) + (content == "{}" ? "" : ","));
  target_peer_.write_local(name, content);
}

void DatabaseMove::write_checkpoint(std::string_view sequence) {
  const auto checkpoint = json_object([&](JsonWriter& json) { json.key("since").raw(sequence); });
  write_local(checkpoint_name_, JsonView(checkpoint));
}

void DatabaseMove::copy_the_rest() {
  for (std::string start;;) {
    const auto page = source_.json("GET", fmt::format("/_local_docs?include_docs=true&limit={}{}", kPageRows, start));
    const auto rows = JsonView(page)["rows"];
    for (const auto row : rows.elements()) {
      const auto id = row["id"].as_text();
      if (is_applications(id)) write_local(id.substr(kLocalPrefix.size()), row["doc"]);
      start = "&skip=1&startkey=" + url_encode(json_string(id));
    }
    if (rows.size() < kPageRows) break;
  }
  if (move_.partition || move_.target == "_users") return;
  target_.json("PUT", "/_revs_limit", source_.json("GET", "/_revs_limit"));
  copy_security(source_, target_);
}

std::uint64_t DatabaseMove::count_missing(replicator::Peer& peer, std::span<const Leaves> offered) {
  if (offered.empty()) return 0;
  auto missing = peer.missing(offered);
  const auto half = offered.size() / 2;
  if (!missing && half > 0)
    return count_missing(peer, offered.first(half)) + count_missing(peer, offered.subspan(half));
  std::uint64_t count = 0;
  for (const auto& leaves : std::move(missing).value_or(std::vector{offered.front()})) {
    count += leaves.revisions.size();
    if (++shown_differences_ <= kMostShownDifferences)
      print_message(fmt::format("{} lacks revision {} of {}.", peer.endpoint().label, leaves.revisions.front(),
                                in_quotes(leaves.id)));
  }
  return count;
}

// A leaf that is an inner revision on the other side has a descendant there, which this side lacks. So if neither lacks
// a leaf of the other, both have the same leaves.
DatabaseMove::Comparison DatabaseMove::compare() {
  Comparison found;
  ProgressBar bar("Comparing " + move_.source, 2 * documents_, ProgressBar::Unit::documents);
  std::uint64_t seen = 0;
  read_feed(source_peer_, {}, [&](ChangesPage& page) {
    bar.set(seen += page.changes.size());
    std::erase_if(page.changes, [&](const Leaves& leaves) { return !is_copied(leaves.id); });
    for (auto& leaves : page.changes) {
      found.leaves += leaves.revisions.size();
      leaves.id.insert(0, id_prefix_);
    }
    found.missing_on_target += count_missing(target_peer_, page.changes);
  });
  read_feed(target_peer_, {}, [&](ChangesPage& page) {
    bar.set(seen += page.changes.size());
    for (auto& leaves : page.changes) leaves.id.erase(0, id_prefix_.size());
    // The new server may have users of its own.
    if (move_.target != "_users") found.missing_on_source += count_missing(source_peer_, page.changes);
  });
  if (found.missing_on_target > 0) write_checkpoint("0");
  return found;
}

}  // namespace sectional
