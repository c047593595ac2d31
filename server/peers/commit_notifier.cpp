#include "server/peers/commit_notifier.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "server/peers/messenger.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostRecent = 8192;
constexpr std::size_t kMostScopes = 32;
/// How long an answer is held back, so that under load it carries many commits.
constexpr auto kGatheringTime = 5ms;
constexpr auto kHeartbeat = 1s;
constexpr auto kLongestPoll = 2s;
constexpr auto kRetryDelay = 200ms;
constexpr auto kLongestSilence = 3s;

}  // namespace

CommitNotifier::CommitNotifier(const Context& context)
    : context_(context), run_(ByteReader(random_bytes(8)).fixed64()) {}

void CommitNotifier::start(Databases databases) {
  databases_ = std::move(databases);
  beat();
}

void CommitNotifier::beat() {
  flush();
  if (!is_stopped_) context_.messenger.after(kHeartbeat, [this] { beat(); });
}

void CommitNotifier::signal(SharedDatabase& database, const CommitNotice& notice) const {
  notice.scopes.empty() ? database.signal->notify_all() : database.signal->notify(notice.scopes);
}

void CommitNotifier::publish(SharedDatabase& database, std::vector<Scope> scopes) {
  CommitNotice notice{0, database.name, std::move(scopes)};
  signal(database, notice);
  if (context_.is_standalone) return;
  if (notice.scopes.size() > kMostScopes) notice.scopes = {};
  {
    const std::lock_guard lock(own_mutex_);
    notice.number = ++last_;
    recent_.push_back(std::move(notice));
    if (recent_.size() > kMostRecent) recent_.pop_front();
    if (polls_.empty() || std::exchange(is_flush_due_, true)) return;
  }
  context_.messenger.after(kGatheringTime, [this] { flush(); });
}

Poll::Answer CommitNotifier::news_for(const Poll& poll) const {
  const auto count = last_ - (poll.run == run_ ? poll.after : 0);
  if (count > recent_.size()) return {run_, last_, {}, true};
  return {run_, last_, {recent_.end() - static_cast<std::ptrdiff_t>(count), recent_.end()}};
}

void CommitNotifier::answer(const Poll& poll, OnReply on_reply) {
  std::unique_lock lock(own_mutex_);
  if (!poll.waits || poll.run != run_) {
    auto news = news_for(poll);
    lock.unlock();
    return on_reply({Answer(std::move(news))});
  }
  polls_.emplace_back(poll, std::move(on_reply));
  if (poll.after == last_ || std::exchange(is_flush_due_, true)) return;
  lock.unlock();
  context_.messenger.after(kGatheringTime, [this] { flush(); });
}

void CommitNotifier::flush() {
  const std::lock_guard lock(own_mutex_);
  is_flush_due_ = false;
  for (const auto& [poll, on_reply] : std::exchange(polls_, {})) on_reply({Answer(news_for(poll))});
}

void CommitNotifier::follow(const Roster& roster) {
  std::vector<Member> added;
  {
    const std::lock_guard lock(peers_mutex_);
    std::erase_if(peers_, [&](const auto& peer) { return !roster.has({peer.first, peer.second.session}); });
    for (const auto& [node, session] : roster.sessions) {
      if (node != context_.self && peers_.try_emplace(node, Peer{session, context_.time.now()}).second)
        added.push_back({node, session});
    }
  }
  for (const auto member : added) poll(member);
}

void CommitNotifier::poll(Member member) {
  std::unique_lock lock(peers_mutex_);
  const auto peer = peers_.find(member.node);
  if (is_stopped_ || peer == peers_.end() || peer->second.session != member.session) return;
  const auto request = std::make_shared<Request>(Poll{peer->second.run, peer->second.heard_through, true});
  lock.unlock();
  context_.messenger.send(member.node, request, context_.time.now() + kLongestPoll, [this, member](Reply reply) {
    hear(member.node, reply);
    if (reply.is_answered()) return poll(member);
    context_.messenger.after(kRetryDelay, [this, member] { poll(member); });
  });
}

void CommitNotifier::hear(NodeId node, Reply& reply) {
  if (!reply.is_answered()) return;
  const auto& news = *reply.answer_to<Poll>();
  // The lock is held to the end, so that `catch_up` cannot return while another thread is still signalling.
  const std::lock_guard lock(peers_mutex_);
  const auto found = peers_.find(node);
  if (found == peers_.end()) return;
  auto& peer = found->second;
  const auto known = peer.run == news.run ? peer.heard_through : 0;
  peer = {peer.session, context_.time.now(), news.run, std::max(known, news.through)};
  if (news.has_gap) {
    for (const auto& database : databases_(nullptr)) signal(*database, {});
  }
  for (const auto& notice : news.notices) {
    if (notice.number <= known) continue;
    for (const auto& database : databases_(&notice.database)) signal(*database, notice);
  }
}

void CommitNotifier::catch_up(Budget& budget) {
  std::vector<std::pair<NodeId, Request>> requests;
  std::vector<NodeId> nodes;
  {
    const std::lock_guard lock(peers_mutex_);
    for (const auto& [node, peer] : peers_)
      requests.emplace_back(nodes.emplace_back(node), Poll{peer.run, peer.heard_through});
  }
  if (nodes.empty()) return;
  auto replies = context_.messenger.ask(std::move(requests), budget);
  for (std::size_t i = 0; i < nodes.size(); ++i) hear(nodes[i], replies[i]);
}

bool CommitNotifier::hears_half() const {
  const std::lock_guard lock(peers_mutex_);
  const auto heard = std::ranges::count_if(peers_, [since = context_.time.now() - kLongestSilence](const auto& peer) {
    return peer.second.heard_at > since;
  });
  return 2 * (heard + 1) >= std::ssize(peers_) + 1;
}

}  // namespace sectional::cluster
