#include "tests/simulation/etcd_model.hpp"

#include <algorithm>

namespace sectional::simulation {

using cluster::EtcdLease;
using cluster::EtcdRevision;
using cluster::EtcdValue;
using cluster::Listing;

namespace {

/// As in the real client, and in etcd's defaults.
constexpr std::chrono::milliseconds kLongestSilence{1500};
constexpr std::size_t kMostOperations = 128;

Error etcd_failure(const std::string& reason) {
  return Error::unavailable("etcd cannot be used: " + reason);
}

}  // namespace

class EtcdModel::Client final : public cluster::Etcd {
  /// Has etcd run `work`, and returns its result.
  template <class Work>
  auto ask(Work work) {
    struct Answer {
      sectional::Outcome<decltype(work())> outcome;
      Time arrival = kNever;
    };
    const auto answer = std::make_shared<Answer>();
    const auto give_up = after_local(kLongestSilence);
    model_.loop_.run_at(model_.network_.arrival(host_, kEtcdHost), [&model = model_, host = host_, work, answer] {
      ++model.requests;
      answer->outcome.capture([&] {
        if (model.is_down()) throw etcd_failure("it is down");
        return work();
      });
      answer->arrival = model.network_.arrival(kEtcdHost, host);
      wake(answer.get());
    });
    while (now() < std::min(give_up, answer->arrival)) wait(answer.get(), std::min(give_up, answer->arrival));
    if (answer->arrival > give_up) throw etcd_failure("it does not answer");
    return answer->outcome.take();
  }

 public:
  Client(EtcdModel& model, std::string host) : model_(model), host_(std::move(host)) {}

  EtcdValue get(const std::string& key) override {
    return ask([&model = model_, key] { return model.get(key); });
  }

  Listing list(EtcdRevision& revision) override {
    Listing listing;
    std::tie(listing, revision) = ask([&model = model_] { return std::pair(model.keys_, model.revision_); });
    return listing;
  }

  Outcome commit(const Transaction& transaction) override {
    return ask([&model = model_, transaction] { return model.commit(transaction); });
  }

  void watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes) override {
    const auto& history = model_.history_;
    const std::stop_callback on_stop(stop, [&history] { wake(&history); });
    if (ask([&model = model_] { return model.compacted_; }) > after + 1)
      throw etcd_failure("the revision has been compacted");
    auto next =
        static_cast<std::size_t>(std::ranges::upper_bound(history, after, {}, &Change::revision) - history.begin());
    for (const auto last_outage = model_.down_until_; !stop.stop_requested();) {
      if (model_.down_until_ != last_outage) throw etcd_failure("the connection has closed");
      if (next == history.size()) {
        wait(&history);
        continue;
      }
      // Changes that are ready together may share a response.
      const auto end = next + 1 + random_below(history.size() - next);
      for (const auto arrival = model_.network_.arrival(kEtcdHost, host_); now() < arrival && !stop.stop_requested();)
        wait(&history, arrival);
      Listing changes;
      for (; next < end; ++next) {
        for (const auto& [name, stored] : history[next].keys) changes[name] = stored;
      }
      if (!stop.stop_requested()) on_changes(std::move(changes));
    }
  }

  EtcdLease grant(std::chrono::seconds life) override {
    return ask([&model = model_, life] {
      const EtcdLease lease{++model.last_lease_};
      model.leases_[lease] = {life, now() + life};
      model.expire_when_due(lease);
      return lease;
    });
  }

  bool keep_alive(EtcdLease lease) override {
    return ask([&leases = model_.leases_, lease] {
      if (!leases.contains(lease)) return false;
      leases[lease].end = now() + leases[lease].life;
      return true;
    });
  }

  void revoke(EtcdLease lease) override {
    ask([&model = model_, lease] { model.revoke(lease); });
  }
  void compact(EtcdRevision before) override {
    ask([&model = model_, before] { model.compacted_ = before; });
  }
  bool is_full() override {
    return ask([] { return false; });
  }

 private:
  EtcdModel& model_;
  const std::string host_;
};

EtcdModel::EtcdModel(Network& network) : network_(network) {
  spawn(nullptr, [this] { loop_.run(); });
}

std::unique_ptr<cluster::Etcd> EtcdModel::client_on(const std::string& host) {
  return std::make_unique<Client>(*this, host);
}

void EtcdModel::stop_for(Time stretch) {
  down_until_ = std::max(down_until_, now() + stretch);
  for (auto& [id, lease] : leases_) lease.end = down_until_ + lease.life;
  wake(&history_);
}

EtcdValue EtcdModel::get(const std::string& key) const {
  return keys_.contains(key) ? keys_.at(key) : EtcdValue{};
}

cluster::Etcd::Outcome EtcdModel::commit(const cluster::Etcd::Transaction& transaction) {
  const auto& puts = transaction.puts;
  if (puts.size() >= kMostOperations) throw std::logic_error("A transaction has more operations than etcd takes.");
  const auto holds = [this](const auto& condition) { return get(condition.first).revision == condition.second; };
  const auto is_expected = [this](const cluster::Put& put) {
    return !put.expected || get(put.key).revision == put.expected;
  };
  const bool succeeds = std::ranges::all_of(transaction.conditions, holds) && std::ranges::all_of(puts, is_expected);
  const auto lacks_lease = [this](const cluster::Put& put) {
    return put.lease != EtcdLease{} && !leases_.contains(put.lease);
  };
  if (succeeds && std::ranges::any_of(puts, lacks_lease)) throw etcd_failure("the lease is not found");
  if (succeeds) apply(puts);
  return {succeeds, get(transaction.key_to_read)};
}

void EtcdModel::apply(const std::vector<cluster::Put>& puts) {
  Listing changes;
  for (const auto& put : puts) {
    if (!put.value && !keys_.contains(put.key)) continue;
    changes[put.key] =
        keys_[put.key] = {put.value.value_or(""), revision_ + 1, put.value ? get(put.key).version + 1 : 0};
    bytes_written += put.key.size() + keys_[put.key].value.size();
    if (!put.value) keys_.erase(put.key);
    put.lease == EtcdLease{} ? void(leased_keys_.erase(put.key)) : void(leased_keys_[put.key] = put.lease);
  }
  if (changes.empty()) return;
  history_.push_back({now(), ++revision_, std::move(changes)});
  wake(&history_);
}

void EtcdModel::expire_when_due(EtcdLease lease) {
  if (!leases_.contains(lease)) return;
  if (leases_[lease].end <= now()) return revoke(lease);
  loop_.run_at(leases_[lease].end, [this, lease] { expire_when_due(lease); });
}

void EtcdModel::revoke(EtcdLease lease) {
  leases_.erase(lease);
  std::vector<cluster::Put> erasures;
  for (const auto& [name, holder] : leased_keys_) {
    if (holder == lease) erasures.push_back({name});
  }
  apply(erasures);
}

}  // namespace sectional::simulation
