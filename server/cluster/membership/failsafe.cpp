#include "server/cluster/membership/failsafe.hpp"

#include <spdlog/spdlog.h>

#include "base/async/stop.hpp"
#include "config/settings.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/messenger.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {
namespace {

constexpr int kRoundsPerLease = 10;

}  // namespace

void Failsafe::start() {
  const std::chrono::milliseconds interval(context_.settings.lease_s() * 1000 / kRoundsPerLease);
  thread_ = std::jthread([this, interval](const std::stop_token& stop) {
    for (bool was_vouched = false; !stop.stop_requested();) {
      try {
        pause(stop, interval);
        const bool is_vouched = keeper_.misses_etcd() && ask(2 * interval);
        if (is_vouched && !was_vouched)
          spdlog::warn("etcd is away. All nodes reach each other and go on serving, but no shard can fail over.");
        was_vouched = is_vouched;
      } catch (const Stopped&) {
        return;
      } catch (const std::exception& error) {
        spdlog::error("cannot go on without etcd: {}", error.what());
      }
    }
  });
}

// The loans of other nodes are asked for too, since this node's sequences may have to follow theirs.
Ceilings Failsafe::wanted_loans() const {
  auto loans = context_.loans.all();
  for (const auto& database : catalog_.list()) {
    const auto& sequencer = database->shared()->sequencer;
    if (sequencer.is_running_out())
      loans[database->name()] = std::max(loans[database->name()], sequencer.next_ceiling());
  }
  return loans;
}

bool Failsafe::ask(Clock::duration timeout) {
  const auto asked = context_.time.now();
  const Vouch vouch{{context_.self, context_.lease.session()}, directory_.revision(), wanted_loans()};
  const auto roster = directory_.roster();
  if (directory_.refusal() || !roster->has(vouch.asker) || !roster->may_serve_without_etcd(context_.self) ||
      directory_.find(key::kChanged).revision != vouch.revision) {
    return false;
  }
  context_.loans.add(vouch.loans);
  bool has_all = true;
  for (auto& reply : context_.messenger.ask_others(*roster, vouch, timeout)) {
    const auto* answer = reply.answer_to<Vouch>();
    has_all = has_all && answer != nullptr && answer->is_given;
    if (answer != nullptr) directory_.catch_up(answer->missed);
  }
  if (!has_all) return false;
  keeper_.extend_as_vouched(vouch.asker.session, asked);
  for (const auto& [name, ceiling] : vouch.loans) {
    if (const auto database = catalog_.find(name)) database->shared()->sequencer.raise_ceiling(ceiling);
  }
  return true;
}

Vouch::Answer Failsafe::answer(const Vouch& vouch) {
  context_.loans.add(vouch.loans);
  return {keeper_.vouch_for(vouch.asker, vouch.revision), directory_.changes_since(vouch.revision)};
}

}  // namespace sectional::cluster
