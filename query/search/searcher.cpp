#include "query/search/searcher.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "query/search/top_groups.hpp"

namespace sectional::search {
namespace {

void check_size(const Query& query) {
  std::size_t terms = 0;
  for_each_leaf(query, [&](const Query& leaf, auto /*boost*/) {
    const auto* phrase = std::get_if<PhraseQuery>(&leaf.node);
    terms += phrase != nullptr ? phrase->words.size() : 1;
  });
  if (terms > kMaxQueryTerms) {
    throw Error::bad_request("A search may have at most " + std::to_string(kMaxQueryTerms) + " terms.");
  }
}

bool uses_score(const SortOrder& order) {
  return std::ranges::count(order, SortField::By::score, &SortField::by) > 0;
}

/// Merges one shard's sorted `positions` into the sorted `hits`, and keeps the first `limit`.
void merge_hits(std::vector<Hit>& hits, std::vector<std::string> positions, std::size_t shard, std::size_t limit) {
  const auto known = std::ssize(hits);
  for (auto& position : positions) hits.push_back({.position = std::move(position), .shard = shard});
  std::ranges::inplace_merge(hits, hits.begin() + known, {}, &Hit::position);
  if (hits.size() > limit) hits.resize(limit);
}

void read_position(Hit& hit, const SortOrder& order) {
  std::string_view rest = hit.position;
  for (const auto& field : order) hit.order.push_back(take_sort_key(rest, field));
  hit.id = rest;
}

}  // namespace

Searcher::Searcher(std::vector<std::unique_ptr<SearchShard>> shards, Budget& budget)
    : shards_(std::move(shards)), budget_(budget) {}

SearchResult Searcher::search(SearchRequest request) {
  check_size(request.query);
  const bool scored = uses_score(request.order) || (request.groups && uses_score(request.groups->order));
  auto terms = scored ? scored_terms(request.query) : Statistics{};

  SearchResult result;
  if (request.bookmark.empty()) {
    for (const auto& shard : shards_) terms = shard->add_statistics(std::move(terms));
    result.start = {request.order, std::move(terms)};
  } else {
    result.start = Bookmark::decode(request.bookmark, request.order, std::move(terms));
  }

  const Matching matching{std::move(request.query), result.start.statistics};
  HitRequest hits{std::move(request.order), result.start.position, request.limit, std::move(request.facets)};
  if (request.groups) {
    hits.group_by = request.groups->group_by;
    hits.group_keys = find_groups(matching, *request.groups);
    result.groups = find_hits(matching, hits, result);
  } else {
    result.hits = std::move(find_hits(matching, hits, result).front().hits);
  }
  return result;
}

Content Searcher::content(const Hit& hit, bool stored_fields, bool document) {
  return shards_.at(hit.shard)->content({hit.id, stored_fields, document});
}

std::vector<std::string> Searcher::find_groups(const Matching& matching, const GroupRequest& request) {
  TopGroups top(request.limit);
  for (const auto& shard : shards_) {
    for (const auto& head : shard->find_groups(matching, request)) top.offer(head);
  }
  std::vector<std::string> keys;
  for (auto& head : top.heads()) keys.push_back(std::move(head.key));
  return keys;
}

std::vector<Group> Searcher::find_hits(const Matching& matching, const HitRequest& request, SearchResult& result) {
  std::vector<Group> groups(request.group_by ? request.group_keys.size() : 1);
  result.facets = request.facets;
  for (std::size_t shard = 0; shard < shards_.size(); ++shard) {
    auto reply = shards_[shard]->find_hits(matching, request);
    result.total += reply.total;
    result.facets.add(reply.facets, budget_);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      groups[i].total += reply.lists.at(i).total;
      merge_hits(groups[i].hits, std::move(reply.lists[i].positions), shard, request.limit);
    }
  }
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (auto& hit : groups[i].hits) read_position(hit, request.order);
    if (!request.group_by) continue;
    std::string_view key = request.group_keys[i];
    groups[i].by = take_sort_key(key, *request.group_by);
  }
  return groups;
}

}  // namespace sectional::search
