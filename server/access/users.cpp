#include "server/access/users.hpp"

#include "config/settings.hpp"
#include "server/access/user_documents.hpp"
#include "server/catalog/catalog.hpp"
#include "server/peers/account_caches.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostCachedAccounts = 100'000;

}  // namespace

struct Users::Cache {
  struct Entry {
    SharedAccount account;
    /// The value of `commits` when the account was read. The entry is current until that changes.
    std::uint64_t read_at = 0;
    cluster::CachePermit permit;
  };

  explicit Cache(Database& database)
      : uuid(database.uuid()), subscription(database.signal().subscribe(Scope(), [count = commits] { ++*count; })) {}

  Entry find(std::string_view name) {
    const std::shared_lock lock(mutex);
    const auto found = entries.find(name);
    return found == entries.end() ? Entry() : found->second;
  }

  /// A password that has not changed keeps its credential, and so need not be hashed again.
  void store(const std::shared_ptr<Account>& account, std::uint64_t read_at, cluster::CachePermit permit) {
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
    entry = {account, read_at, permit};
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

class Users::Lookup {
 public:
  Lookup(Users& users, std::string_view name)
      : name_(name), database_(users.catalog_.find(users.settings_.users_database())) {
    if (!database_) return;
    cache_ = users.cache_of(*database_);
    commits_ = *cache_->commits;
    auto known = cache_->find(name);
    if (known.read_at == commits_ && known.permit.is_valid(database_->shared()->context))
      account_ = std::move(known.account);
  }

  bool needs_read() const { return database_ && !account_; }

  void read(Budget& budget) {
    const auto id = user_document_id(name_);
    if (document_id_error(id, false)) return;
    const cluster::CachePermit permit(database_->shared()->context);
    const auto document = database_->shard_of(id)->document(id, budget);
    const auto account = document ? account_of(*document) : nullptr;
    if (account) cache_->store(account, commits_, permit);
    account_ = account;
  }

  SharedAccount result() const { return account_ && account_->expires > database_->time().wall() ? account_ : nullptr; }

 private:
  const std::string_view name_;
  const std::shared_ptr<Database> database_;
  std::shared_ptr<Cache> cache_;
  std::uint64_t commits_ = 0;
  SharedAccount account_;
};

Task<SharedAccount> Users::find(Call& call, std::string_view name) {
  Lookup lookup(*this, name);
  if (!lookup.needs_read()) co_return lookup.result();
  co_return co_await call.attempt([&](Budget& budget) {
    lookup.read(budget);
    return lookup.result();
  });
}

SharedAccount Users::find_blocking(std::string_view name) {
  Lookup lookup(*this, name);
  auto budget = Budget::unlimited();
  if (lookup.needs_read()) lookup.read(budget);
  return lookup.result();
}

}  // namespace sectional
