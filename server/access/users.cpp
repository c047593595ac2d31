#include "server/access/users.hpp"

#include "server/access/user_documents.hpp"
#include "server/catalog.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostCachedAccounts = 100'000;

}  // namespace

struct Users::Cache {
  struct Entry {
    SharedAccount account;
    /// It is current while `commits` has this value.
    std::uint64_t read_at = 0;
  };

  explicit Cache(Database& database)
      : uuid(database.uuid()), subscription(database.signal().subscribe(Scope(), [count = commits] { ++*count; })) {}

  Entry find(std::string_view name) {
    const std::shared_lock lock(mutex);
    const auto found = entries.find(name);
    return found == entries.end() ? Entry() : found->second;
  }

  /// A password that has not changed keeps its credential, and so need not be hashed again.
  void store(const std::shared_ptr<Account>& account, std::uint64_t read_at) {
    const std::lock_guard lock(mutex);
    if (entries.size() >= kMostCachedAccounts && !entries.contains(account->name)) {
      // Evicting a neighbour is as good as evicting at random.
      const auto next = entries.lower_bound(account->name);
      entries.erase(next == entries.end() ? entries.begin() : next);
    }
    auto& entry = entries[account->name];
    if (entry.account && entry.account->credential->hash() == account->credential->hash()) {
      account->credential = entry.account->credential;
    }
    entry = {account, read_at};
  }

  const std::string uuid;
  const std::shared_ptr<std::atomic<std::uint64_t>> commits = std::make_shared<std::atomic<std::uint64_t>>();
  const ChangeSignal::Subscription subscription;
  ReadMostlyMutex mutex;
  std::map<std::string, Entry, std::less<>> entries;
};

std::shared_ptr<Users::Cache> Users::cache_of(Database& database) {
  const auto is_current = [&] { return cache_ && cache_->uuid == database.uuid(); };
  if (const std::shared_lock lock(mutex_); is_current()) return cache_;
  const std::lock_guard lock(mutex_);
  if (!is_current()) cache_ = std::make_shared<Cache>(database);
  return cache_;
}

Task<SharedAccount> Users::find(Call& call, std::string_view name) {
  const auto database = catalog_.find(kUsersDatabase);
  if (!database) co_return nullptr;
  const auto cache = cache_of(*database);
  const std::uint64_t commits = *cache->commits;
  const auto known = cache->find(name);
  if (known.account && known.read_at == commits && database->signals_at_once()) co_return known.account;

  const auto id = user_document_id(name);
  if (document_id_error(id, false)) co_return nullptr;
  const auto account = co_await call.attempt([&](Budget& budget) {
    const auto document = database->shard_of(id)->document(id, budget);
    return document ? account_of(*document) : nullptr;
  });
  if (account) cache->store(account, commits);
  co_return account;
}

}  // namespace sectional
