#include "net/peers.hpp"

#include <boost/asio/connect.hpp>

#include <cstring>
#include <latch>
#include <list>
#include <map>
#include <shared_mutex>

#include "net/link.hpp"
#include "net/network_threads.hpp"

namespace sectional {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto kSweepInterval = 100ms;
constexpr auto kLongestHandshake = 2s;
/// A thread's limit on inbound connections that have not finished their handshake.
constexpr std::size_t kMostPendingHandshakes = 256;
constexpr std::size_t kMostBacklogBytes = 256 << 20;

int key_slot() {
  static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

unsigned give_key(SSL* ssl, unsigned char* into, unsigned room) {
  const auto& key = *static_cast<const std::string*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), key_slot()));
  return static_cast<unsigned>(key.copy(reinterpret_cast<char*>(into), room));
}

/// Sets up TLS with a pre-shared key. With no certificate and no trusted authority, only the key completes a handshake.
void use_key(asio::ssl::context& tls, std::string& key) {
  auto* context = tls.native_handle();
  SSL_CTX_set_ex_data(context, key_slot(), &key);
  SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_psk_server_callback(context, [](SSL* ssl, const char* /*identity*/, unsigned char* into, unsigned room) {
    return give_key(ssl, into, room);
  });
  SSL_CTX_set_psk_client_callback(
      context, [](SSL* ssl, const char* /*hint*/, char* identity, unsigned most, unsigned char* into, unsigned room) {
        std::strncpy(identity, "sectional", most);
        return give_key(ssl, into, room);
      });
}

/// The links of one network thread. Only that thread calls it, except for `post` and `stop`.
class Links : public std::enable_shared_from_this<Links> {
 public:
  using Delivery = Peers::Delivery;

  Links(NetworkThread& thread, asio::ssl::context* tls, const Peers::OnRequest& on_request)
      : thread_(thread), tls_(tls), on_request_(on_request) {}

  std::atomic<std::uint64_t> bytes_sent = 0;

  /// Runs the action on the thread. After `stop`, it drops the action and returns false.
  bool post(std::function<void()> action) {
    const std::shared_lock lock(mutex_);
    if (!is_stopped_) thread_.post(std::move(action));
    return !is_stopped_;
  }

  /// Closes every link, and runs the delayed actions. It blocks.
  void stop() {
    if (const std::lock_guard lock(mutex_); std::exchange(is_stopped_, true)) return;
    const auto stopped = std::make_shared<std::latch>(1);
    thread_.post([this, stopped] {
      next_sweep_.reset();
      while (!outbound_.empty()) disconnect(Address(outbound_.begin()->first));
      for (const auto& [link, since] : std::exchange(inbound_, {})) link->close();
      for (const auto& delayed : std::exchange(delayed_, {})) delayed.action();
      stopped->count_down();
    });
    stopped->wait();
  }

  void call(const Address& to, const std::string& request, Deadline deadline, Peers::OnReply on_reply) {
    auto& out = outbound_[to];
    if (!out.link) connect(to, out);
    if (out.link->backlog() > kMostBacklogBytes) {
      if (on_reply) on_reply(Delivery::not_sent, {});
      return;
    }
    const auto number = on_reply ? ++last_number_ : 0;
    if (on_reply) out.waiting[number] = {deadline, std::move(on_reply)};
    bytes_sent += request.size();
    out.link->send(number, request);
    sweep_later();
  }

  void disconnect(const Address& from) {
    const auto found = outbound_.find(from);
    if (found != outbound_.end()) found->second.link->close();
  }

  void after(Clock::duration delay, std::function<void()> action) {
    const auto delayed = delayed_.insert(delayed_.end(), {std::move(action)});
    delayed->timer = thread_.at(Clock::now() + delay, [this, delayed] {
      const auto due = std::move(delayed->action);
      delayed_.erase(delayed);
      due();
    });
  }

  void serve(tcp::socket socket) {
    const auto is_stranger = [](const auto& entry) { return !entry.first->is_open(); };
    if (static_cast<std::size_t>(std::ranges::count_if(inbound_, is_stranger)) >= kMostPendingHandshakes) return;
    const auto link = std::make_shared<Link>(std::move(socket), *tls_);
    inbound_[link] = Clock::now();
    link->on_close = [this, link] { inbound_.erase(link); };
    link->on_frame = [this, weak = std::weak_ptr(link)](std::uint64_t number, std::string request) {
      const bool is_request =
          on_request_(std::move(request), [self = shared_from_this(), weak, number](std::string reply) {
            if (number == 0) return;
            self->bytes_sent += reply.size();
            self->post([weak, number, reply = std::move(reply)] {
              if (const auto alive = weak.lock()) alive->send(number, reply);
            });
          });
      // Closing destroys this callback, so it waits until the callback has returned.
      if (!is_request) post([alive = weak.lock()] { alive->close(); });
    };
    link->open(Link::Stream::server);
    sweep_later();
  }

 private:
  struct Waiting {
    Deadline deadline;
    Peers::OnReply on_reply;
  };
  struct Outbound {
    std::shared_ptr<Link> link;
    Clock::time_point since = Clock::now();
    std::map<std::uint64_t, Waiting> waiting;
  };
  struct Delayed {
    std::function<void()> action;
    Executor::Timer timer;
  };

  void connect(const Address& to, Outbound& out) {
    const auto link = out.link = std::make_shared<Link>(tcp::socket(thread_.context()), *tls_);
    link->on_frame = [&out](std::uint64_t number, std::string body) {
      if (const auto waiting = out.waiting.extract(number))
        waiting.mapped().on_reply(Delivery::answered, std::move(body));
    };
    link->on_close = [this, to] {
      const auto closed = std::move(outbound_.extract(to).mapped());
      const auto delivery = closed.link->is_open() ? Delivery::broken : Delivery::not_sent;
      for (const auto& [number, waiting] : closed.waiting) waiting.on_reply(delivery, {});
    };
    const auto resolver = std::make_shared<tcp::resolver>(thread_.context());
    resolver->async_resolve(
        to.host, std::to_string(to.port), [link, resolver](error_code error, const auto& endpoints) {
          if (error || !link->on_close) return link->close();
          asio::async_connect(link->socket(), endpoints, [link](error_code failure, const auto& /*endpoint*/) {
            failure || !link->on_close ? link->close() : link->open(Link::Stream::client);
          });
        });
  }

  void sweep_later() {
    if (!next_sweep_) next_sweep_ = thread_.at(Clock::now() + kSweepInterval, [this] { sweep(); });
  }

  /// Ends the handshakes and the requests that have taken too long.
  void sweep() {
    next_sweep_.reset();
    const auto now = Clock::now();
    std::vector<std::shared_ptr<Link>> slow;
    const auto check_handshake = [&](const std::shared_ptr<Link>& link, Clock::time_point since) {
      if (!link->is_open()) now > since + kLongestHandshake ? slow.push_back(link) : sweep_later();
    };
    for (const auto& [link, since] : inbound_) check_handshake(link, since);
    for (auto& [address, out] : outbound_) {
      check_handshake(out.link, out.since);
      std::erase_if(out.waiting, [&](const auto& entry) {
        if (now >= entry.second.deadline) entry.second.on_reply(Delivery::broken, {});
        return now >= entry.second.deadline;
      });
      if (!out.waiting.empty()) sweep_later();
    }
    for (const auto& link : slow) link->close();
  }

  NetworkThread& thread_;
  asio::ssl::context* const tls_;
  const Peers::OnRequest& on_request_;
  std::uint64_t last_number_ = 0;
  std::map<Address, Outbound> outbound_;
  std::map<std::shared_ptr<Link>, Clock::time_point> inbound_;
  std::list<Delayed> delayed_;
  Executor::Timer next_sweep_;
  std::shared_mutex mutex_;
  bool is_stopped_ = false;
};

class TlsPeers final : public Peers {
 public:
  TlsPeers(NetworkThreads& threads, const std::optional<Address>& own, std::string key)
      : threads_(threads), key_(std::move(key)) {
    if (own) listen(*own);
    for (std::size_t n = 0; n < threads.size(); ++n)
      links_.push_back(std::make_shared<Links>(threads[n], tls_ ? &*tls_ : nullptr, on_request_));
  }

  ~TlsPeers() override { TlsPeers::stop(); }

  std::uint16_t port() const override { return port_; }

  std::uint64_t bytes_sent() const override {
    std::uint64_t sum = 0;
    for (const auto& links : links_) sum += links->bytes_sent;
    return sum;
  }

  void start(OnRequest on_request) override {
    on_request_ = std::move(on_request);
    links_.front()->post([this] { accept(); });
  }

  void stop() override {
    links_.front()->post([this] { acceptor_.reset(); });
    for (const auto& links : links_) links->stop();
  }

  void call(const Address& to, std::string request, Deadline deadline, OnReply on_reply) override {
    auto& links = *links_[threads_.nearest()];
    const bool is_posted = links.post([&links, to, request = std::move(request), deadline, on_reply]() mutable {
      links.call(to, request, deadline, std::move(on_reply));
    });
    if (!is_posted && on_reply) on_reply(Delivery::not_sent, {});
  }

  void disconnect(const Address& from) override {
    for (const auto& links : links_) links->post([links, from] { links->disconnect(from); });
  }

  void after(Clock::duration delay, std::function<void()> action) override {
    auto& links = *links_[threads_.nearest()];
    if (!links.post([&links, delay, action]() mutable { links.after(delay, std::move(action)); })) action();
  }

 private:
  void listen(const Address& own) {
    use_key(tls_.emplace(asio::ssl::context::tlsv13), key_);
    auto& context = threads_[0].context();
    try {
      acceptor_ = std::make_shared<tcp::acceptor>(
          context, tcp::resolver(context).resolve(own.host, std::to_string(own.port)).begin()->endpoint());
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error("Cannot listen for other nodes on " + own.host + " port " + std::to_string(own.port) +
                               ": " + error.code().message() + ".");
    }
    port_ = acceptor_->local_endpoint().port();
  }

  /// Hands new links to the threads in turn.
  void accept() {
    if (!acceptor_) return;
    const auto number = accepted_++ % links_.size();
    acceptor_->async_accept(threads_[number].context(), [this, number, open = std::weak_ptr(acceptor_)](
                                                            error_code error, tcp::socket socket) {
      if (open.expired()) return;
      // Most likely there are no free file descriptors.
      if (error) return links_.front()->after(kSweepInterval, [this] { accept(); });
      const auto taken = std::make_shared<tcp::socket>(std::move(socket));
      links_[number]->post([&links = *links_[number], taken] { links.serve(std::move(*taken)); });
      accept();
    });
  }

  NetworkThreads& threads_;
  std::string key_;
  std::optional<asio::ssl::context> tls_;
  OnRequest on_request_;
  std::vector<std::shared_ptr<Links>> links_;
  std::uint16_t port_ = 0;
  /// Only the first thread uses these two, once it has started.
  std::shared_ptr<tcp::acceptor> acceptor_;
  std::size_t accepted_ = 0;
};

}  // namespace

std::unique_ptr<Peers> open_peers(NetworkThreads& threads, const std::optional<Address>& own, std::string key) {
  return std::make_unique<TlsPeers>(threads, own, std::move(key));
}

}  // namespace sectional
