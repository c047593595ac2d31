#include "query/search/shard_search.hpp"

#include <algorithm>
#include <map>

#include "query/search/index/rows.hpp"
#include "query/search/match/list_cursor.hpp"
#include "query/search/match/matcher.hpp"
#include "query/search/match/score_bounds.hpp"
#include "query/search/top_groups.hpp"

namespace sectional::search {
namespace {

/// What must be worked out for each match.
struct Needs {
  bool score = false;
  bool values = false;

  void add(const SortField& field) {
    score = score || field.by == SortField::By::score;
    values = values || field.reads_values();
  }
};

/// Keeps the `limit` least positions in a heap with the greatest on top.
void offer(std::vector<std::string>& heap, const std::string& position, std::size_t limit) {
  if (heap.size() < limit) {
    heap.push_back(position);
  } else {
    if (heap.empty() || position > heap.front()) return;
    std::ranges::pop_heap(heap);
    heap.back() = position;
  }
  std::ranges::push_heap(heap);
}

/// Whether the hits can be found without every match: they go by score or by id, and nothing is counted.
bool may_stop_early(const HitRequest& request) {
  const auto& order = request.order;
  const bool is_by_score = order.size() == 1 && order[0].by == SortField::By::score && order[0].descending;
  return (order.empty() || is_by_score) && request.facets.empty() && !request.group_by;
}

class LocalShard final : public SearchShard {
 public:
  LocalShard(std::unique_ptr<IndexReader> reader, Budget& budget) : reader_(std::move(reader)), budget_(budget) {}

  Statistics add_statistics(Statistics terms) override {
    const std::string* field = nullptr;
    RowSummary totals;
    for (auto& entry : terms) {
      if (field == nullptr || *field != entry.term.field) {
        field = &entry.term.field;
        totals = {};
        totals.add(summarise(list_prefix(RowKind::field, *field), true).reduction);
      }
      entry.documents += summarise(list_prefix(RowKind::term, *field, entry.term.term), false).count;
      entry.field_documents += totals.documents;
      entry.field_length += totals.length;
    }
    return terms;
  }

  std::vector<GroupHead> find_groups(const Matching& matching, const GroupRequest& request) override {
    Needs needs;
    needs.add(request.group_by);
    for (const auto& field : request.order) needs.add(field);

    TopGroups top(request.limit);
    for_each_match(matching, needs, [&](const Sortable& document) {
      GroupHead head;
      put_position(head.position, request.order, document);
      put_sort_key(head.key, request.group_by, document);
      top.offer(head);
    });
    return top.heads();
  }

  HitReply find_hits(const Matching& matching, const HitRequest& request) override {
    const auto* term = std::get_if<TermQuery>(&matching.query.node);
    if (may_stop_early(request) && (request.omits_total || term != nullptr)) {
      auto reply = first_hits(matching, request);
      if (!request.omits_total)
        reply.total = summarise(list_prefix(RowKind::term, term->field, term->term), false).count;
      reply.lists.front().total = reply.total;
      return reply;
    }

    Needs needs{.values = !request.facets.empty()};
    if (request.group_by) needs.add(*request.group_by);
    for (const auto& field : request.order) needs.add(field);

    HitReply reply{0, std::vector<HitList>(request.group_by ? request.group_keys.size() : 1), request.facets};
    std::map<std::string_view, HitList*> lists;
    for (std::size_t i = 0; i < reply.lists.size(); ++i) {
      lists[request.group_by ? request.group_keys[i] : std::string_view()] = &reply.lists[i];
    }

    std::string key;
    for_each_match(matching, needs, [&](const Sortable& document) {
      ++reply.total;
      reply.facets.add_document(document.values, budget_);
      key.clear();
      if (request.group_by) put_sort_key(key, *request.group_by, document);
      const auto list = lists.find(key);
      if (list == lists.end()) return;
      ++list->second->total;
      key.clear();
      put_position(key, request.order, document);
      if (key > request.after) offer(list->second->positions, key, request.limit);
    });
    for (auto& list : reply.lists) std::ranges::sort_heap(list.positions);
    reply.examined = reply.total;
    return reply;
  }

  Content content(const ContentRequest& request) override {
    Content content;
    if (request.stored_fields) {
      if (auto stored = reader_->get(list_prefix(RowKind::stored) + request.id))
        content.stored_fields = std::move(*stored);
    }
    if (request.document) content.document = reader_->document(request.id);
    if (content.document && content.document->deleted) content.document.reset();
    return content;
  }

 private:
  Summary summarise(std::string_view prefix, bool with_reduction) {
    return reader_->summarise(KeyRange::with_prefix(prefix), with_reduction);
  }

  /// Leaves out the ranges of ids in which no document can displace a hit that has been found.
  HitReply first_hits(const Matching& matching, const HitRequest& request) {
    HitReply reply{.lists = std::vector<HitList>(1), .facets = request.facets};
    if (request.limit == 0) return reply;
    auto& best = reply.lists.front().positions;
    const bool is_scored = !request.order.empty();
    std::string position;
    const auto position_of = [&](std::string_view id, double score) -> const std::string& {
      position.clear();
      put_position(position, request.order, {id, score});
      return position;
    };
    const auto could_enter = [&](std::string_view id, double score) {
      return best.size() < request.limit || position_of(id, score) < best.front();
    };

    const auto matcher = make_matcher(matching, *reader_, budget_);
    ScoreBounds bounds(matching, *reader_, budget_);
    const auto constant = is_scored ? bounds.constant_bound() : 0;
    // In the order of ids, a position is an id.
    auto id = is_scored ? std::string() : request.after;
    const auto read = [&](const KeyRange& ids) {
      for (id = std::max(id, ids.begin); matcher->seek(id) && ids.contains(matcher->id()); id += '\0') {
        id = matcher->id();
        if (constant && !could_enter(id, *constant)) return;
        budget_.spend();
        ++reply.examined;
        if (position_of(id, is_scored ? matcher->score() : 0) > request.after) offer(best, position, request.limit);
      }
    };
    constant ? read(KeyRange::all())
             : bounds.visit([&](const KeyRange& ids, double bound) { return could_enter(ids.begin, bound); }, read);
    std::ranges::sort_heap(best);
    return reply;
  }

  template <class Visit>
  void for_each_match(const Matching& matching, Needs needs, const Visit& visit) {
    const auto matcher = make_matcher(matching, *reader_, budget_);
    ListCursor documents(*reader_, list_prefix(RowKind::document));
    std::vector<DocumentValue> values;
    for (std::string id; matcher->seek(id); id += '\0') {
      id = matcher->id();
      if (needs.values) {
        if (!documents.seek(id) || documents.id() != id) throw Error::corrupt("A search index lacks a document's row.");
        DocumentValue::decode_all(documents.value(), values);
      }
      budget_.spend(1 + values.size() / 16);
      visit(Sortable{id, needs.score ? matcher->score() : 0, values});
    }
  }

  std::unique_ptr<IndexReader> reader_;
  Budget& budget_;
};

}  // namespace

std::unique_ptr<SearchShard> local_search_shard(std::unique_ptr<IndexReader> reader, Budget& budget) {
  return std::make_unique<LocalShard>(std::move(reader), budget);
}

}  // namespace sectional::search
