#include "cluster/directory/paged_etcd.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {
namespace {

const std::string kPages = "pages/";
constexpr char kPagedMark = 3;
constexpr std::size_t kLargestWholeEntry = 4096;
/// Each shard is one field of its entry.
constexpr std::size_t kFieldsInPage = 32;
/// No page is smaller on average.
constexpr std::size_t kLeastPageBytes = 256;
/// By default, etcd takes 128 operations and 1.5 MB in a transaction. Some are left for the caller's other keys.
constexpr std::size_t kMostOperations = 120;
constexpr std::size_t kMostPages = 100;

std::string page_key(const std::string& name, std::size_t number) {
  return kPages + std::to_string(number) + '/' + name;
}

/// Cuts a record between the fields of its message, so that a shard that grows moves no other to another page.
std::vector<std::string_view> pages_of(std::string_view record) {
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(record.data()),
                                            static_cast<int>(record.size()));
  std::vector<std::size_t> ends;
  for (in.Skip(1); google::protobuf::internal::WireFormatLite::SkipField(&in, in.ReadTag());) {
    ends.push_back(static_cast<std::size_t>(in.CurrentPosition()));
  }
  const auto fields = std::max(kFieldsInPage, ends.size() / kMostPages + 1);
  std::vector<std::string_view> pages;
  std::size_t begin = 0;
  for (auto next = fields; next < ends.size(); next += fields) {
    pages.push_back(record.substr(begin, ends[next - 1] - begin));
    begin = ends[next - 1];
  }
  pages.push_back(record.substr(begin));
  return pages;
}

}  // namespace

Listing PagedEtcd::join_pages(Listing changes) {
  for (auto at = changes.lower_bound(kPages); at != changes.end() && at->first.starts_with(kPages);
       at = changes.erase(at)) {
    const auto slash = at->first.find('/', kPages.size());
    const auto number = parse_integer<std::size_t>(at->first.substr(kPages.size(), slash - kPages.size())).value_or(0);
    const auto name = at->first.substr(slash + 1);
    auto& pages = known_[name].pages;
    pages[number] = std::move(at->second.value);
    if (at->second.version == 0) pages.erase(number);
    if (pages.empty()) known_.erase(name);
  }
  for (auto& [name, stored] : changes) {
    if (!name.starts_with(key::kDatabases) || !stored.value.starts_with(kPagedMark)) continue;
    const auto count = parse_integer<std::size_t>(std::exchange(stored.value, {}).substr(1)).value_or(SIZE_MAX);
    auto& [revision, pages] = known_[name];
    revision = stored.revision;
    for (std::size_t number = 0; number < count; ++number) {
      if (!pages.contains(number)) throw Error::unavailable("etcd lacks the key " + page_key(name, number) + ".");
      stored.value += pages.at(number);
    }
  }
  return changes;
}

Listing PagedEtcd::list(EtcdRevision& revision) {
  auto listing = etcd_->list(revision);
  const std::lock_guard lock(mutex_);
  known_.clear();
  return join_pages(std::move(listing));
}

void PagedEtcd::watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes) {
  etcd_->watch(after, stop, [&](Listing changes) {
    std::unique_lock lock(mutex_);
    auto joined = join_pages(std::move(changes));
    lock.unlock();
    on_changes(std::move(joined));
  });
}

void PagedEtcd::split(const Put& put, std::vector<Put>& puts, std::vector<Put>& erasures) const {
  const bool is_large = put.key.starts_with(key::kDatabases) && put.value && put.value->size() > kLargestWholeEntry;
  const auto pages = is_large ? pages_of(*put.value) : std::vector<std::string_view>();
  puts.push_back(is_large ? Put{put.key, kPagedMark + std::to_string(pages.size()), put.expected} : put);

  const Paged none;
  const auto& known = known_.contains(put.key) ? known_.at(put.key) : none;
  // The transaction fails unless etcd still has exactly these pages.
  const bool is_current = put.expected == known.revision;
  for (std::size_t number = 0; number < pages.size(); ++number) {
    if (is_current && known.pages.contains(number) && known.pages.at(number) == pages[number]) continue;
    puts.push_back({page_key(put.key, number), std::string(pages[number])});
  }
  for (const auto& [number, page] : known.pages) {
    if (number >= pages.size()) erasures.push_back({page_key(put.key, number)});
  }
}

Etcd::Outcome PagedEtcd::commit(const Transaction& transaction) {
  Transaction paged{{}, transaction.conditions, transaction.key_to_read};
  std::vector<Put> erasures;
  std::unique_lock lock(mutex_);
  for (const auto& put : transaction.puts) split(put, paged.puts, erasures);
  lock.unlock();
  // A page that stays behind is never read, and goes with the next change of its entry.
  for (auto& erasure : erasures) {
    if (paged.puts.size() < kMostOperations) paged.puts.push_back(std::move(erasure));
  }
  return etcd_->commit(paged);
}

std::vector<std::vector<Put>> into_transactions(std::vector<Put> puts) {
  std::vector<std::vector<Put>> groups;
  for (auto operations = kMostOperations; auto& put : puts) {
    const auto needed = 1 + (put.value ? put.value->size() / kLeastPageBytes : 0);
    if (operations += needed; operations > kMostOperations) {
      groups.emplace_back();
      operations = needed;
    }
    groups.back().push_back(std::move(put));
  }
  return groups;
}

}  // namespace sectional::cluster
