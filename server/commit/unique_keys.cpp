#include "server/commit/unique_keys.hpp"

#include <algorithm>

#include "query/index/index_state.hpp"
#include "query/index/view_row.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostClaims = 100'000;

/// An index whose state cannot be read counts as unbuilt. The indexer reports the fault.
IndexState state_of(ShardReader& shard, IndexId index) {
  try {
    return IndexState::read(shard, index).value_or(IndexState{});
  } catch (const Error&) {
    return {};
  }
}

Error duplicate_key(const mango::JsonIndex& index) {
  return Error(ErrorKind::conflict, "duplicate_key",
               "Another document of the partition has the same " + index.column_names() + ", which must be unique.")
      .because(ErrorCause::duplicate_key);
}

}  // namespace

std::size_t UniqueKeys::Key::hash() const {
  return std::hash<std::string>()(bytes) ^ static_cast<std::size_t>(index->id());
}

UniqueKeys::UniqueKeys(std::shared_ptr<const UniqueIndexes> indexes, const ShardStore& store, Sequence last)
    : indexes_(std::move(indexes)), store_(store), known_after_(last) {}

bool UniqueKeys::is_full() const {
  return listed_hashes_ > kMostClaims;
}

std::optional<UniqueKeys::Lag> UniqueKeys::begin_entry() {
  reader_.emplace(store_, budget_, Isolation::snapshot);
  auto reached = std::numeric_limits<Sequence>::max();
  for (const auto& index : *indexes_) {
    const auto state = state_of(*reader_, index->id());
    if (is_lagging_ = !state.has_reached(known_after_); is_lagging_) return Lag{index->id(), known_after_};
    reached = std::min(reached, state.phase == IndexState::Phase::following ? state.checkpoint : 0);
  }
  for (; !entries_.empty() && entries_.front().last <= reached; entries_.pop_front(), ++first_entry_) {
    known_after_ = std::max(known_after_, entries_.front().last);
    listed_hashes_ -= entries_.front().hashes.size();
    for (const auto hash : entries_.front().hashes) {
      for (auto [claim, end] = claims_.equal_range(hash); claim != end;)
        claim = claim->second.entry == first_entry_ ? claims_.erase(claim) : std::next(claim);
    }
  }
  return std::nullopt;
}

void UniqueKeys::end_entry(Sequence last) {
  reader_.reset();
  if (open_.hashes.empty()) return;
  open_.last = last;
  entries_.push_back(std::exchange(open_, {}));
}

std::optional<UniqueKeys::Key> UniqueKeys::key_of(const mango::JsonIndex& index, const Document& document) const {
  const auto partition = store_.partition_of(document.id);
  const auto rows = partition ? std::move(index.rows_of({&document, 1}).front()) : std::vector<IndexRow>();
  if (rows.empty()) return std::nullopt;
  return Key{&index, keys::scope(partition).append(ViewRow::collated_part(rows.front().key, document.id))};
}

bool UniqueKeys::is_held_by_another(const Key& key, const std::string& id, Draft& draft) {
  const auto holds_it = [&](const std::string& other) {
    const auto document = other != id ? draft.live_winner(other) : std::nullopt;
    return document && key_of(*key.index, *document) == key;
  };
  for (auto [claim, end] = claims_.equal_range(key.hash()); claim != end; ++claim) {
    if (holds_it(claim->second.id)) return true;
  }
  Cursor rows(reader_->reader(), Family::indexes, keys::index(store_.id(), key.index->id(), keys::IndexPart::rows));
  for (rows.seek(KeyRange::with_prefix(key.bytes)); rows.next();) {
    if (holds_it(std::string(ViewRow::decode(rows.value()).id))) return true;
  }
  return false;
}

// A document claims its key with each change, since an index skips a change that a later one has replaced.
void UniqueKeys::add_claim(const Key& key, const std::string& id) {
  const auto hash = key.hash();
  const auto entry = first_entry_ + entries_.size();
  const auto [first, end] = claims_.equal_range(hash);
  auto claim = std::find_if(first, end, [&](const auto& one) { return one.second.id == id; });
  if (claim != end && claim->second.entry == entry) return;
  claim != end ? void(claim->second.entry = entry) : void(claims_.emplace(hash, Claim{id, entry}));
  open_.hashes.push_back(hash);
  ++listed_hashes_;
}

std::optional<UniqueKeys::Duplicate> UniqueKeys::claim(std::span<const Document> documents, Draft& draft) {
  std::map<Key, std::size_t> wanted;
  for (std::size_t place = 0; place < documents.size(); ++place) {
    const auto& id = documents[place].id;
    for (const auto& index : *indexes_) {
      auto key = key_of(*index, documents[place]);
      if (!key) continue;
      const auto same = wanted.find(*key);
      if (same != wanted.end() && same->second == place) continue;
      if (is_lagging_) return Duplicate{place, Error::unavailable("A unique index is being rebuilt.")};
      if (same != wanted.end() || is_held_by_another(*key, id, draft)) return Duplicate{place, duplicate_key(*index)};
      wanted.emplace(std::move(*key), place);
    }
  }
  for (const auto& [key, place] : wanted) add_claim(key, documents[place].id);
  return std::nullopt;
}

}  // namespace sectional
