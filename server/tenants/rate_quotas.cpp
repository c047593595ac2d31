#include "server/tenants/rate_quotas.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cluster/directory/directory.hpp"
#include "server/peers/messenger.hpp"
#include "server/routing/routing.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kLongestBorrowing{250};

/// One node's part of a request's partitions, and its answer.
struct Borrowing {
  std::vector<KeyShare> wanted;
  std::optional<Pending<cluster::Reply>> reply;
};

}  // namespace

Task<void> take_from_rates(Executor& home, const Database& database, std::vector<std::string> keys) {
  const auto& context = database.shared()->context;
  const auto policies = database.policies();
  const auto routes = database.shared()->routes();
  auto& rates = database.partition_rates();
  std::optional<std::string> exceeded;
  std::map<cluster::NodeId, Borrowing> by_lender;
  for (const auto& key : keys) {
    const auto rate = policies->rate_of(key);
    const auto* shard = cluster::shard_with(routes->entry, routing_hash(key));
    if (rate == 0 || shard == nullptr) continue;
    const auto lender = shard->config.primary.node;
    const auto now = context.time.now();
    const auto verdict = lender == context.self ? PartitionRates::Verdict{rates.take(key, rate, 1, now) > 0}
                                                : rates.take_borrowed(key, rate, now);
    if (verdict.to_borrow > 0) {
      by_lender[lender].wanted.push_back({key, verdict.to_borrow});
    } else if (!verdict.is_admitted) {
      exceeded = key;
      break;
    }
  }

  for (auto& [lender, borrowing] : by_lender) {
    const auto request =
        std::make_shared<cluster::Request>(cluster::AskRate{database.shared()->names({}), borrowing.wanted});
    context.messenger.send(lender, request, context.time.now() + kLongestBorrowing,
                           [deliver = borrowing.reply.emplace(home).deliver()](cluster::Reply reply) {
                             deliver.result_of([&] { return std::move(reply); });
                           });
  }
  for (auto& [lender, borrowing] : by_lender) {
    auto& pending = borrowing.reply.value();
    auto reply = co_await pending;
    const auto* answer = reply.answer_to<cluster::AskRate>();
    const auto now = context.time.now();
    const auto nodes = std::max<std::size_t>(context.directory.roster()->members.size(), 1);
    for (std::size_t i = 0; i < borrowing.wanted.size(); ++i) {
      const auto& [key, amount] = borrowing.wanted[i];
      const auto rate = policies->rate_of(key);
      const auto granted = answer != nullptr && i < answer->granted.size()
                               ? answer->granted[i]
                               : rates.take(key, (rate + nodes - 1) / nodes, amount, now);
      rates.settle(key, rate, granted, now);
      if (granted == 0) exceeded = key;
    }
  }
  if (!exceeded) co_return;
  throw Error::too_many_requests("The partition " + excerpt(*exceeded) + " takes at most " +
                                 std::to_string(policies->rate_of(*exceeded)) + " requests a second.")
      .because(ErrorCause::rate_limit);
}

}  // namespace sectional
