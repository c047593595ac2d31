#include <algorithm>

#include "base/bytes.hpp"
#include "query/mango/run/unsorted_matches.hpp"

namespace sectional::mango {
namespace {

constexpr std::size_t kMostSortedMebibytes = 64;

struct SortedMatch {
  /// The keys of the sort's values and then of the id, each inverted if it descends.
  std::string position;
  std::string id;

  std::size_t bytes() const { return sizeof(SortedMatch) + position.size() + id.size(); }
};

class SortedMatches final : public MatchStream {
 public:
  SortedMatches(const FindRequest& request, const Plan& plan, RowSource& source, Budget& budget)
      : MatchStream(request, budget), source_(source) {
    UnsortedMatches all(request, plan, source, budget);
    // One more than the cap shows that there are too many.
    const auto wanted = request.skip + request.limit + (request.limit_is_cap ? 1 : 0);
    for (std::string position; request.limit > 0 && all.next();) {
      position.clear();
      put_position(position, all);
      if (!request.bookmark || position > request.bookmark->position) offer(position, all.matches().id(), wanted);
    }
    std::ranges::sort_heap(best_, {}, &SortedMatch::position);
    taken_ = skipped_ = std::min<std::uint64_t>(request.skip, best_.size());
    keys_examined_ = all.matches().keys_examined();
    documents_examined_ = all.matches().documents_examined();
  }

  bool next() override {
    const auto examined = documents_examined_;
    bool found = false;
    // A document may be newer than the index row that stood for it.
    while (!found && taken_ < best_.size()) found = examine(source_.document(best_[taken_++].id), nullptr);
    documents_examined_ = examined;
    return found;
  }

  std::string_view id() const override { return best_[taken_ - 1].id; }
  void mark(Bookmark& bookmark) const override { bookmark.position = best_[taken_ - 1].position; }

 private:
  void put_position(std::string& out, const UnsortedMatches& match) const {
    const auto& directions = request_.sort.directions;
    for (std::size_t at = 0; at < directions.size(); ++at) {
      const auto start = out.size();
      put_value_key(out, match.value(at), is_id(request_.sort_fields[at]));
      // Ties are in the order of their ids, as in an index.
      if (at + 1 == directions.size()) put_ordered(out, match.matches().id());
      if (directions[at] == Direction::ascending) continue;
      for (auto& byte : std::span(out).subspan(start)) byte = static_cast<char>(~byte);
    }
    budget_.spend_bytes(out.size());
  }

  /// Keeps the `wanted` least positions, in a heap with the greatest on top.
  void offer(const std::string& position, std::string_view id, std::uint64_t wanted) {
    if (best_.size() == wanted) {
      if (position > best_.front().position) return;
      bytes_ -= best_.front().bytes();
      std::ranges::pop_heap(best_, {}, &SortedMatch::position);
      best_.pop_back();
    }
    bytes_ += best_.emplace_back(SortedMatch{position, std::string(id)}).bytes();
    std::ranges::push_heap(best_, {}, &SortedMatch::position);
    if (bytes_ <= kMostSortedMebibytes << 20) return;
    throw Error::invalid("sort_too_large",
                         "A sort without an index keeps `skip` + `limit` keys, and these take more than " +
                             std::to_string(kMostSortedMebibytes) +
                             " MiB. Page with `bookmark`, or create an index on the sort's fields.");
  }

  RowSource& source_;
  std::vector<SortedMatch> best_;
  std::size_t bytes_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace

std::unique_ptr<MatchStream> sorted_matches(const FindRequest& request, const Plan& plan, RowSource& source,
                                            Budget& budget) {
  return std::make_unique<SortedMatches>(request, plan, source, budget);
}

}  // namespace sectional::mango
