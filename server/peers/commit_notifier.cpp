#include "server/peers/commit_notifier.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "cluster/directory/directory.hpp"
#include "server/peers/messenger.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostRecent = 8192;
constexpr std::size_t kMostScopes = 32;
constexpr std::size_t kMostIdHashes = 256;
/// The least time between two flushes, so that under load each carries many commits.
constexpr Clock::duration kGatheringTime = 20ms;
constexpr auto kLongestTelling = 2s;
constexpr auto kRetryDelay = 200ms;

}  // namespace

CommitNotifier::CommitNotifier(const Context& context)
    : context_(context), run_(ByteReader(random_bytes(8)).fixed64()) {}

void CommitNotifier::publish(SharedDatabase& database, ChangeSummary changes) {
  database.signal->notify(changes);
  if (context_.is_standalone) return;
  if (changes.scopes.size() > kMostScopes) changes.scopes = std::vector<Scope>();
  if (changes.id_hashes.size() > kMostIdHashes) changes.id_hashes = std::vector<std::uint32_t>();
  std::unique_lock lock(own_mutex_);
  recent_.push_back({++last_, database.name, std::move(changes)});
  if (recent_.size() > kMostRecent) recent_.pop_front();
  flush_later(lock);
}

void CommitNotifier::follow(const Roster& roster) {
  std::unique_lock lock(own_mutex_);
  std::erase_if(listeners_, [&](const auto& one) { return !roster.has({one.first, one.second.session}); });
  for (const auto& [node, session] : roster.sessions) {
    if (node != context_.self) listeners_.try_emplace(node, Listener{session});
  }
  flush_later(lock);
}

void CommitNotifier::flush_later(std::unique_lock<std::mutex>& lock) {
  if (is_stopped_ || listeners_.empty() || std::exchange(is_flush_due_, true)) return;
  const auto delay = flushed_at_ + kGatheringTime - context_.time.now();
  lock.unlock();
  context_.messenger.after(delay, [this] { flush(); });
}

News CommitNotifier::news_after(std::uint64_t number) const {
  const auto count = last_ - std::min(number, last_);
  if (count > recent_.size()) return {context_.self, run_, last_, {}, true};
  return {context_.self, run_, last_, {recent_.end() - static_cast<std::ptrdiff_t>(count), recent_.end()}};
}

void CommitNotifier::flush() {
  std::vector<std::pair<Member, std::shared_ptr<Request>>> due;
  std::unique_lock lock(own_mutex_);
  is_flush_due_ = false;
  flushed_at_ = context_.time.now();
  for (auto& [node, listener] : listeners_) {
    if (listener.told_through == last_ || std::exchange(listener.is_being_told, true)) continue;
    due.emplace_back(Member{node, listener.session}, std::make_shared<Request>(news_after(listener.told_through)));
  }
  const auto through = last_;
  lock.unlock();
  for (const auto& one : due) {
    context_.messenger.send(one.first.node, one.second, context_.time.now() + kLongestTelling,
                            [this, member = one.first, through](const Reply& reply) {
                              if (reply.is_answered()) return on_told(member, through);
                              context_.messenger.after(kRetryDelay, [this, member] { on_told(member, std::nullopt); });
                            });
  }
}

void CommitNotifier::on_told(Member member, std::optional<std::uint64_t> through) {
  std::unique_lock lock(own_mutex_);
  const auto found = listeners_.find(member.node);
  if (found == listeners_.end() || found->second.session != member.session) return;
  found->second = {member.session, through.value_or(found->second.told_through)};
  if (found->second.told_through < last_) flush_later(lock);
}

News CommitNotifier::answer(const Poll& poll) {
  const std::lock_guard lock(own_mutex_);
  return news_after(poll.run == run_ ? poll.after : 0);
}

void CommitNotifier::hear(const News& news) {
  // The lock is held to the end, so that `catch_up` cannot return while another thread is still signalling.
  const std::lock_guard lock(heard_mutex_);
  auto& heard = heard_[news.from];
  const auto known = heard.run == news.run ? heard.through : 0;
  heard = {news.run, std::max(known, news.through)};
  if (news.has_gap && news.through > known) {
    for (const auto& database : databases_(nullptr)) database->signal->notify({});
  }
  for (const auto& notice : news.notices) {
    if (notice.number <= known) continue;
    for (const auto& database : databases_(&notice.database)) database->signal->notify(notice.changes);
  }
}

void CommitNotifier::catch_up(Budget& budget) {
  std::vector<std::pair<NodeId, Request>> requests;
  for (const auto roster = context_.directory.roster(); const auto& [node, session] : roster->sessions) {
    const std::lock_guard lock(heard_mutex_);
    if (node != context_.self) requests.emplace_back(node, Poll{heard_[node].run, heard_[node].through});
  }
  if (requests.empty()) return;
  for (auto& reply : context_.messenger.ask(std::move(requests), budget)) {
    if (const auto* news = reply.answer_to<Poll>()) hear(*news);
  }
}

}  // namespace sectional::cluster
