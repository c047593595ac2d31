#include "server/routing/prefetch.hpp"

#include <algorithm>

#include "base/time_source.hpp"
#include "cluster/directory/lease.hpp"
#include "server/peers/messenger.hpp"

namespace sectional::cluster {
namespace {

/// After this long the query goes to the pool, which notices a lost lease or a client that has left.
constexpr std::chrono::milliseconds kLongestPrefetch{1000};

}  // namespace

void Prefetch::fetch(Deadline deadline, std::function<void()> done) {
  const auto& context = database_->context;
  deadline = std::min(deadline, context.time.now() + kLongestPrefetch);
  is_fetched_ = true;
  replies_.resize(missing_ = parts_.size());
  const auto shared_done = std::make_shared<std::function<void()>>(std::move(done));
  // This node answers on this thread, so the others are asked first.
  std::ranges::stable_partition(parts_, [&](const NodeShards& part) { return part.node != context.self; });
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto request = std::make_shared<Request>(
        Read{database_->names(parts_[i].numbers), {database_->self()}, kLongestPrefetch.count(), operation_});
    context.messenger.send(parts_[i].node, request, deadline, [this, i, shared_done](Reply reply) {
      replies_[i] = std::move(reply);
      if (--missing_ == 0) (*shared_done)();
    });
  }
}

std::vector<NodeAnswer> Prefetch::take_answers(const std::vector<NodeShards>& parts, const Identity& identity) {
  auto replies = std::exchange(replies_, {});
  if (replies.empty() || identity != identity_ ||
      !std::ranges::is_permutation(parts, parts_, {}, &NodeShards::numbers, &NodeShards::numbers))
    throw WouldBlock{};
  std::vector<NodeAnswer> answers;
  for (std::size_t i = 0; i < replies.size(); ++i) {
    if (const auto* behind = std::get_if<IndexBehind>(&replies[i].outcome)) throw *behind;
    if (!replies[i].is_answered()) throw WouldBlock{};
    answers.push_back({std::move(parts_[i]), std::get<Answer>(std::move(replies[i].outcome))});
  }
  return answers;
}

}  // namespace sectional::cluster
