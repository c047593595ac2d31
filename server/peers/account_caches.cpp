#include "server/peers/account_caches.hpp"

#include "cluster/directory/directory.hpp"
#include "cluster/directory/lease.hpp"
#include "config/settings.hpp"
#include "server/peers/messenger.hpp"

namespace sectional::cluster {
namespace {

constexpr std::chrono::milliseconds kPermitLife{1000};
/// The same on another node's clock, which may run a tenth slower.
constexpr auto kLongestPermitLife = kPermitLife * 9 / 8;

}  // namespace

CachePermit::CachePermit(const Context& context) : session_(context.lease.session()) {
  const auto roster = context.directory.roster();
  if (context.is_standalone) {
    end_ = Deadline::max();
  } else if (roster->has({context.self, session_}) && roster->members.at(context.self).is_established) {
    // Until a member is established, a writer may not know of it.
    end_ = context.time.now() + kPermitLife;
  }
}

bool CachePermit::is_valid(const Context& context) const {
  return context.time.now() < end_ && context.lease.holds(session_);
}

bool has_cached_accounts(const SharedDatabase& database) {
  return !database.context.is_standalone && database.name == database.context.settings.users_database();
}

void drop_cached_accounts(const SharedDatabase& database, std::function<void()> done) {
  const auto& context = database.context;
  const auto expired = context.time.now() + kLongestPermitLife;
  const auto request = std::make_shared<Request>(DropAccounts{database.names({})});
  const auto roster = context.directory.roster();
  if (roster->sessions.empty()) return done();
  const auto arrive = [left = std::make_shared<std::atomic<std::size_t>>(roster->sessions.size()),
                       done = std::move(done)] {
    if (--*left == 0) done();
  };
  for (const auto& [node, session] : roster->sessions) {
    context.messenger.send(node, request, expired, [&context, expired, arrive](const Reply& reply) {
      reply.is_answered() ? arrive() : context.messenger.after(expired - context.time.now(), arrive);
    });
  }
}

}  // namespace sectional::cluster
