#include "query/search/searcher.hpp"

#include <algorithm>

#include "base/error.hpp"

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

std::vector<Hit> hits_at(std::vector<std::string> positions, const SortOrder& order) {
  std::vector<Hit> hits;
  for (auto& position : positions) {
    auto& hit = hits.emplace_back(Hit{.position = std::move(position)});
    std::string_view rest = hit.position;
    for (const auto& field : order) hit.order.push_back(take_sort_key(rest, field));
    hit.id = rest;
  }
  return hits;
}

}  // namespace

SearchResult Searcher::search(SearchRequest request) {
  check_size(request.query);
  const bool scored = uses_score(request.order) || (request.groups && uses_score(request.groups->order));
  auto terms = scored ? scored_terms(request.query) : Statistics{};

  SearchResult result;
  if (request.bookmark.empty()) {
    result.start = {request.order, shard_->add_statistics(std::move(terms))};
  } else {
    result.start = Bookmark::decode(request.bookmark, request.order, std::move(terms));
  }

  const Matching matching{std::move(request.query), result.start.statistics};
  HitRequest hits{std::move(request.order), result.start.position, request.limit, std::move(request.facets)};
  hits.omits_total = request.omits_total;
  if (request.groups) {
    hits.group_by = request.groups->group_by;
    for (auto& head : shard_->find_groups(matching, *request.groups)) hits.group_keys.push_back(std::move(head.key));
  }
  auto reply = shard_->find_hits(matching, hits);
  result.total = reply.total;
  result.examined = reply.examined;
  result.facets = std::move(reply.facets);
  if (!request.groups) result.hits = hits_at(std::move(reply.lists.at(0).positions), hits.order);
  for (std::size_t i = 0; i < hits.group_keys.size(); ++i) {
    std::string_view key = hits.group_keys[i];
    auto& [total, positions] = reply.lists.at(i);
    result.groups.push_back({take_sort_key(key, *hits.group_by), total, hits_at(std::move(positions), hits.order)});
  }
  return result;
}

Content Searcher::content(const Hit& hit, bool stored_fields, bool document) {
  return shard_->content({hit.id, stored_fields, document});
}

}  // namespace sectional::search
