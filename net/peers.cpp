#include "net/peers.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <cstring>
#include <map>
#include <set>
#include <shared_mutex>
#include <thread>

#include "net/link.hpp"

namespace sectional {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto kSweepInterval = 100ms;
constexpr auto kLongestHandshake = 2s;
/// The limit on inbound connections that have not finished their handshake.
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

}  // namespace

class Peers::State {
 public:
  State(const std::optional<Address>& own, std::string key) : key_(std::move(key)) {
    if (!own) return;
    tls_.emplace(asio::ssl::context::tlsv13);
    use_key(*tls_, key_);
    try {
      acceptor_ = {context_, tcp::resolver(context_).resolve(own->host, std::to_string(own->port)).begin()->endpoint()};
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error("Cannot listen for other nodes on " + own->host + " port " + std::to_string(own->port) +
                               ": " + error.code().message() + ".");
    }
    port = acceptor_.local_endpoint().port();
  }

  std::uint16_t port = 0;
  std::atomic<std::uint64_t> bytes_sent = 0;

  void start(OnRequest on_request) {
    on_request_ = std::move(on_request);
    if (acceptor_.is_open()) {
      accept();
      sweep();
    }
    thread_ = std::jthread([this] { context_.run(); });
  }

  /// Runs the action on the network thread. After `stop`, it drops the action and returns false.
  template <class Action>
  bool post(Action&& action) {
    const std::shared_lock lock(mutex_);
    if (!is_stopped_) asio::post(context_, std::forward<Action>(action));
    return !is_stopped_;
  }

  void stop() {
    {
      const std::lock_guard lock(mutex_);
      if (std::exchange(is_stopped_, true)) return;
    }
    asio::post(context_, [this] {
      keeps_running_.reset();
      acceptor_.close();
      sweep_timer_.cancel();
      for (const auto& timer : timers_) timer->cancel();
      while (!outbound_.empty()) disconnect(Address(outbound_.begin()->first));
      for (const auto& [link, since] : std::exchange(inbound_, {})) link->close();
    });
    if (thread_.joinable()) thread_.join();
  }

  // Only the network thread calls the remaining methods.

  void call(const Address& to, const std::string& request, Deadline deadline, OnReply on_reply) {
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
  }

  void disconnect(const Address& from) {
    const auto found = outbound_.find(from);
    if (found != outbound_.end()) found->second.link->close();
  }

  void after(Clock::duration delay, std::function<void()> action) {
    const auto timer = *timers_.insert(std::make_shared<asio::steady_timer>(context_, delay)).first;
    timer->async_wait([this, timer, action = std::move(action)](error_code /*error*/) {
      timers_.erase(timer);
      action();
    });
  }

 private:
  struct Waiting {
    Deadline deadline;
    OnReply on_reply;
  };

  struct Outbound {
    std::shared_ptr<Link> link;
    Clock::time_point since = Clock::now();
    std::map<std::uint64_t, Waiting> waiting;
  };

  void connect(const Address& to, Outbound& out) {
    const auto link = out.link = std::make_shared<Link>(tcp::socket(context_), tls_.value());
    link->on_frame = [&out](std::uint64_t number, std::string body) {
      if (const auto waiting = out.waiting.extract(number))
        waiting.mapped().on_reply(Delivery::answered, std::move(body));
    };
    link->on_close = [this, to] {
      const auto closed = std::move(outbound_.extract(to).mapped());
      const auto delivery = closed.link->is_open() ? Delivery::broken : Delivery::not_sent;
      for (const auto& [number, waiting] : closed.waiting) waiting.on_reply(delivery, {});
    };
    resolver_.async_resolve(to.host, std::to_string(to.port), [link](error_code error, const auto& endpoints) {
      if (error || !link->on_close) return link->close();
      asio::async_connect(link->socket(), endpoints, [link](error_code failure, const auto& /*endpoint*/) {
        failure ? link->close() : link->open(Link::Stream::client);
      });
    });
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      // Most likely there are no free file descriptors.
      if (error) return after(kSweepInterval, [this] { accept(); });
      const auto is_stranger = [](const auto& entry) { return !entry.first->is_open(); };
      if (static_cast<std::size_t>(std::ranges::count_if(inbound_, is_stranger)) < kMostPendingHandshakes) {
        serve(std::make_shared<Link>(std::move(socket), tls_.value()));
      }
      accept();
    });
  }

  void serve(const std::shared_ptr<Link>& link) {
    inbound_[link] = Clock::now();
    link->on_close = [this, link] { inbound_.erase(link); };
    link->on_frame = [this, weak = std::weak_ptr(link)](std::uint64_t number, std::string request) {
      const bool is_request = on_request_(std::move(request), [this, weak, number](std::string reply) {
        if (number == 0) return;
        bytes_sent += reply.size();
        post([weak, number, reply = std::move(reply)] {
          if (const auto alive = weak.lock()) alive->send(number, reply);
        });
      });
      if (is_request) return;
      // Closing destroys this callback, so it waits until the callback has returned.
      post([alive = weak.lock()] { alive->close(); });
    };
    link->open(Link::Stream::server);
  }

  void sweep() {
    const auto now = Clock::now();
    std::vector<std::shared_ptr<Link>> slow;
    for (const auto& [link, since] : inbound_) {
      if (!link->is_open() && now > since + kLongestHandshake) slow.push_back(link);
    }
    for (auto& [address, out] : outbound_) {
      if (!out.link->is_open() && now > out.since + kLongestHandshake) slow.push_back(out.link);
      std::erase_if(out.waiting, [&](const auto& entry) {
        if (now >= entry.second.deadline) entry.second.on_reply(Delivery::broken, {});
        return now >= entry.second.deadline;
      });
    }
    for (const auto& link : slow) link->close();
    sweep_timer_.expires_after(kSweepInterval);
    sweep_timer_.async_wait([this](error_code /*error*/) {
      if (acceptor_.is_open()) sweep();
    });
  }

  std::string key_;
  std::optional<asio::ssl::context> tls_;
  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keeps_running_{context_.get_executor()};
  tcp::acceptor acceptor_{context_};
  tcp::resolver resolver_{context_};
  asio::steady_timer sweep_timer_{context_};
  OnRequest on_request_;
  std::uint64_t last_number_ = 0;
  std::map<Address, Outbound> outbound_;
  std::map<std::shared_ptr<Link>, Clock::time_point> inbound_;
  std::set<std::shared_ptr<asio::steady_timer>> timers_;
  std::shared_mutex mutex_;
  bool is_stopped_ = false;
  std::jthread thread_;
};

Peers::Peers(const std::optional<Address>& own, std::string key)
    : state_(std::make_unique<State>(own, std::move(key))) {}

Peers::~Peers() {
  stop();
}

std::uint16_t Peers::port() const {
  return state_->port;
}

std::uint64_t Peers::bytes_sent() const {
  return state_->bytes_sent;
}

void Peers::start(OnRequest on_request) {
  state_->start(std::move(on_request));
}

void Peers::stop() {
  state_->stop();
}

void Peers::call(const Address& to, std::string request, Deadline deadline, OnReply on_reply) {
  const bool is_posted = state_->post([&state = *state_, to, request = std::move(request), deadline,
                                       on_reply]() mutable { state.call(to, request, deadline, std::move(on_reply)); });
  if (!is_posted && on_reply) on_reply(Delivery::not_sent, {});
}

void Peers::disconnect(const Address& from) {
  state_->post([&state = *state_, from] { state.disconnect(from); });
}

void Peers::after(Clock::duration delay, std::function<void()> action) {
  if (!state_->post([&state = *state_, delay, action]() mutable { state.after(delay, std::move(action)); })) action();
}

}  // namespace sectional
