#include "server/shard/revision_lookup.hpp"

#include <algorithm>
#include <set>

namespace sectional {
namespace {

using Node = RevisionTree::Node;

class Lookup {
 public:
  Lookup(ShardReader& shard, const RevisionsRequest& request, const DocumentRecord& record, RevisionsReply& reply)
      : shard_(shard), request_(request), record_(record), winner_(record.tree.winner()), reply_(reply) {}

  void run() {
    if (request_.select == RevisionsRequest::Select::winner) add(winner_);
    if (request_.select == RevisionsRequest::Select::leaves) add_all(record_.tree.leaves());
    for (const auto& revision : request_.revisions) {
      const auto* node = record_.tree.find(revision);
      if (node != nullptr && request_.latest) {
        shard_.reader().budget().spend(node->leaf ? 1 : record_.tree.nodes().size() / 16);
        add_all(record_.tree.leaves_under(*node));
      } else if (node == nullptr || !add(*node)) {
        reply_.missing.push_back(revision);
      }
    }
  }

 private:
  std::optional<RevisionBody> body_of(const Node& node) {
    if (!node.leaf) return shard_.old_body(request_.id, node.revision);
    return RevisionBody{node.deleted, shard_.leaf_body(request_.id, record_, node, &node == &winner_)};
  }

  void add_all(std::vector<const Node*> nodes) {
    std::ranges::sort(nodes, {}, &Node::revision);
    for (const auto* node : nodes) add(*node);
  }

  bool add(const Node& node) {
    if (added_.contains(&node)) return true;
    auto body = body_of(node);
    if (!body) return false;
    added_.insert(&node);
    auto& found = reply_.found.emplace_back();
    found.document = {request_.id, node.revision, body->deleted, std::move(body->json), record_.sequence};
    if (&node == &winner_) list_conflicts(record_.tree, found.document);
    if (request_.with_path || request_.with_availability) found.path = record_.tree.path_to(node);
    shard_.reader().budget().spend(found.path.hashes.size() / 16);
    if (request_.with_availability) found.availability = availability_from(node);
    return true;
  }

  std::vector<Availability> availability_from(const Node& newest) {
    std::vector<Availability> all;
    for (const auto* node = &newest;; node = &record_.tree.nodes()[node->parent]) {
      const auto body = body_of(*node);
      all.push_back(!body ? Availability::missing : body->deleted ? Availability::deleted : Availability::available);
      if (node->parent == RevisionTree::kNoParent) return all;
    }
  }

  ShardReader& shard_;
  const RevisionsRequest& request_;
  const DocumentRecord& record_;
  const Node& winner_;
  RevisionsReply& reply_;
  std::set<const Node*> added_;
};

RevisionsReply look_up_losers(ShardReader& shard, const RevisionsRequest& request) {
  RevisionsReply reply;
  for (const auto& revision : request.revisions) {
    if (auto body = shard.losing_body(request.id, revision)) {
      reply.found.push_back({{request.id, revision, body->deleted, std::move(body->json)}});
    } else {
      reply.missing.push_back(revision);
    }
  }
  return reply;
}

}  // namespace

RevisionsReply look_up_revisions(ShardReader& shard, const RevisionsRequest& request) {
  if (request.select == RevisionsRequest::Select::losers) return look_up_losers(shard, request);
  RevisionsReply reply;
  auto record = shard.record(request.id);
  if (!record) {
    reply.missing = request.revisions;
    return reply;
  }
  Lookup(shard, request, *record, reply).run();
  reply.tree = std::move(record->tree);
  return reply;
}

}  // namespace sectional
