#include "http/transport/listener.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <future>
#include <list>
#include <thread>

#include "config/machine.hpp"
#include "config/settings.hpp"
#include "http/transport/acceptor.hpp"
#include "http/transport/connection.hpp"
#include "http/transport/connection_limit.hpp"
#include "http/transport/forwarded_exchange.hpp"
#include "http/transport/hangup_watcher.hpp"
#include "http/transport/socket_transport.hpp"
#include "http/transport/tls.hpp"
#include "net/network_threads.hpp"
#include "server/node.hpp"

namespace sectional {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr auto kGracePeriod = 3s;
/// How long a stop waits for the first request of a new connection.
constexpr auto kFirstRequestPeriod = 500ms;
constexpr auto kSweepInterval = 1s;
/// Shorter idle timeouts: for all connections when near the connection limit, and for a connection over that limit.
constexpr Clock::duration kNearLimitTimeout = 5s;
constexpr Clock::duration kRejectedTimeout = 1s;

/// Which connections a stop ends, in the order of its steps. Clients send a request again if a connection that they
/// have used before closes under it, but not if a new one does.
enum class Closing { used_and_idle, idle, all };

/// The clients' connections on one network thread. Any thread may call its public methods.
class ClientSessions {
 public:
  ClientSessions(NetworkThread& thread, Node& node, const ConnectionLimit& limit)
      : thread_(thread), node_(node), limit_(limit) {
    thread_.post([this] {
      sweep();
      await_hangups();
    });
  }

  /// The thread must have stopped.
  ~ClientSessions() { hangups_ready_.release(); }

  /// How many connections the thread has, with those that are on their way to it.
  std::size_t load() const { return load_; }

  /// Takes over a connection's descriptor. `identity` is null for plain HTTP.
  void adopt(tcp protocol, int descriptor, const TlsIdentity* identity, ConnectionLimit::Slot slot,
             std::optional<UserContext> user = {}) {
    ++load_;
    thread_.post([=, this, slot = std::move(slot), user = std::move(user)]() mutable {
      Socket socket(thread_.context());
      if (error_code error; stopping_ || socket.assign(protocol, descriptor, error)) {
        ::close(descriptor);
        --load_;
      } else {
        serve(std::move(socket), identity, std::move(slot), std::move(user));
      }
    });
  }

  void adopt(cluster::ForwardedRequest request, CancelFlag cancelled,
             std::function<void(cluster::ForwardedResponse)> done) {
    thread_.post(
        [this, request = std::move(request), cancelled = std::move(cancelled), done = std::move(done)]() mutable {
          if (next_sweep_) serve_forwarded(std::move(request), std::move(cancelled), std::move(done));
        });
  }

  /// The connections that are left end after their next answer.
  void stop(Closing closing) {
    thread_.post([this, closing] {
      stopping_ = true;
      const bool by_force = closing == Closing::all;
      for (auto& session : sessions_) {
        auto& connection = session.connection;
        const bool expects_request =
            closing == Closing::used_and_idle && (!connection.has_answered() || session.transport.has_input());
        connection.close_after_request();
        if (by_force) connection.cancel_and_close();
        if (by_force || (connection.is_idle() && !expects_request)) session.transport.close();
      }
      for (auto& exchange : forwarded_) {
        if (by_force) exchange.cancel();
      }
      end_if_idle();
    });
  }

  std::future<void>& finished() { return finished_; }

 private:
  struct Session {
    Session(ClientSessions& owner, Socket socket, const TlsIdentity* identity)
        : transport(owner.thread_, owner.hangups_, std::move(socket)),
          tls(identity != nullptr ? std::make_unique<TlsTransport>(*identity, transport) : nullptr),
          connection(owner.node_, tls ? static_cast<Transport&>(*tls) : transport) {}
    SocketTransport transport;
    std::unique_ptr<TlsTransport> tls;
    Connection connection;
    bool rejected = false;
    Clock::time_point answered_at = Clock::now();
  };

  Detached serve(Socket socket, const TlsIdentity* identity, ConnectionLimit::Slot slot,
                 std::optional<UserContext> user) {
    const auto session = sessions_.emplace(sessions_.end(), *this, std::move(socket), identity);
    session->transport.set_user(std::move(user));
    session->rejected = slot.rejected;
    if (slot.rejected) session->connection.reject();
    co_await session->connection.serve();
    if (session->tls) co_await session->tls->close();
    sessions_.erase(session);
    --load_;
    end_if_idle();
  }

  Detached serve_forwarded(cluster::ForwardedRequest request, CancelFlag cancelled,
                           std::function<void(cluster::ForwardedResponse)> done) {
    const auto exchange = forwarded_.emplace(forwarded_.end(), thread_, std::move(request), std::move(cancelled));
    auto response = co_await exchange->serve(node_);
    forwarded_.erase(exchange);
    done(std::move(response));
    end_if_idle();
  }

  void end_if_idle() {
    if (stopping_ && sessions_.empty() && forwarded_.empty() && std::exchange(next_sweep_, nullptr)) end_.set_value();
  }

  /// Checks every connection for timeouts and hangups. One timer for all costs far less than one for each operation.
  void sweep() {
    const auto now = Clock::now();
    Clock::duration timeout = std::chrono::milliseconds(node_.settings().idle_timeout_ms());
    if (limit_.is_near_limit()) timeout = std::min(timeout, kNearLimitTimeout);
    for (auto& session : sessions_) inspect(session, now, session.rejected ? kRejectedTimeout : timeout);
    next_sweep_ = thread_.at(Clock::now() + kSweepInterval, [this] { sweep(); });
  }

  static void inspect(Session& session, Clock::time_point now, Clock::duration timeout) {
    auto& connection = session.connection;
    const auto progress = session.transport.take_progress();
    if (progress.wrote) session.answered_at = now;
    // One timeout covers a request's whole head, so a client cannot extend it by sending a byte at a time.
    const bool overdue = (connection.awaits_head() || session.rejected) && session.answered_at < now - timeout;
    if (overdue || session.transport.has_waited_since(now - timeout)) return session.transport.close();
    // A client that has left looks like one that has only closed its sending half, so a read request is cancelled only
    // after a whole sweep interval without I/O. A quick one still gets its response.
    if (!progress.read && !progress.wrote && connection.is_read_only() && session.transport.peer_has_hung_up())
      connection.cancel_and_close();
  }

  void await_hangups() {
    hangups_ready_.async_wait(asio::posix::stream_descriptor::wait_read, [this](error_code error) {
      if (error) return;
      hangups_.dispatch();
      await_hangups();
    });
  }

  NetworkThread& thread_;
  Node& node_;
  const ConnectionLimit& limit_;
  HangupWatcher hangups_;
  /// Waits on the descriptor of `hangups_`, which it borrows and must not close.
  asio::posix::stream_descriptor hangups_ready_{thread_.context(), hangups_.descriptor()};
  std::list<Session> sessions_;
  std::atomic<std::size_t> load_ = 0;
  std::list<ForwardedExchange> forwarded_;
  /// Null once the last session has ended.
  Executor::Timer next_sweep_;
  bool stopping_ = false;
  std::promise<void> end_;
  std::future<void> finished_ = end_.get_future();
};

}  // namespace

class Listener::State {
 public:
  ~State() { network.stop(); }

  NetworkThreads network{usable_cores()};

  /// Returns the port's URL.
  std::string listen(const std::string& address, std::uint16_t number, std::optional<TlsIdentity> identity) {
    try {
      return ports_.emplace_back(network[0], address, number, identity).url();
    } catch (const boost::system::system_error& error) {
      const auto taken = fmt::format("the port is already in use. Stop what uses it, or {}",
                                     identity ? "set another ssl/port" : "pass another --port");
      throw std::runtime_error(
          fmt::format("Cannot listen on {} port {}: {}.", address, number,
                      error.code() == asio::error::address_in_use ? taken : error.code().message()));
    }
  }

  std::string url() const { return ports_.front().url(); }

  void start(Node& node) {
    node_ = &node;
    limit_.emplace(node.settings());
    for (std::size_t n = 0; n < network.size(); ++n)
      threads_.push_back(std::make_unique<ClientSessions>(network[n], node, *limit_));
    node.start_jobs([this](int socket, const UserContext& user) { serve_as(socket, user); },
                    [this](auto request, auto cancelled, auto done) {
                      threads_[network.nearest()]->adopt(std::move(request), std::move(cancelled), std::move(done));
                    });
    for (auto& port : ports_) {
      port.acceptor.start(*limit_, [this, &port](tcp protocol, int descriptor) {
        least_loaded().adopt(protocol, descriptor, port.identity ? &*port.identity : nullptr, limit_->admit());
      });
    }
  }

  void stop() {
    for (auto& port : ports_) port.acceptor.close();
    const auto start = Clock::now();
    close_connections(Closing::used_and_idle, start + kFirstRequestPeriod);
    close_connections(Closing::idle, start + kGracePeriod);
    close_connections(Closing::all, start);
    node_->stop_background_work();
    for (const auto& thread : threads_) thread->finished().get();
  }

 private:
  struct Port {
    Port(NetworkThread& thread, const std::string& address, std::uint16_t number, std::optional<TlsIdentity> tls)
        : acceptor(thread, address, number), identity(std::move(tls)) {}
    std::string url() const { return acceptor.url(identity ? "https" : "http"); }

    Acceptor acceptor;
    std::optional<TlsIdentity> identity;
  };

  void close_connections(Closing closing, Clock::time_point wait_until) {
    for (const auto& thread : threads_) thread->stop(closing);
    for (const auto& thread : threads_) thread->finished().wait_until(wait_until);
  }

  /// Of equally loaded threads it is the first, which also accepts.
  ClientSessions& least_loaded() const {
    return **std::ranges::min_element(threads_, {}, [](const auto& thread) { return thread->load(); });
  }

  /// Serves an in-process connection of the replicator with the rights of `user`.
  /// The descriptor is a Unix socket, which can be read and written as a TCP socket.
  void serve_as(int descriptor, const UserContext& user) const {
    least_loaded().adopt(tcp::v4(), descriptor, nullptr, {}, user);
  }

  Node* node_ = nullptr;
  std::optional<ConnectionLimit> limit_;
  std::vector<std::unique_ptr<ClientSessions>> threads_;
  std::list<Port> ports_;
};

bool is_loopback(const std::string& address) {
  asio::io_context context;
  error_code error;
  const auto found = tcp::resolver(context).resolve(address, "0", error);
  return !error && found.begin()->endpoint().address().is_loopback();
}

Listener::Listener(const std::string& address, std::uint16_t port) : state_(std::make_unique<State>()) {
  state_->listen(address, port, std::nullopt);
}

Listener::~Listener() = default;

NetworkThreads& Listener::threads() {
  return state_->network;
}

std::string Listener::url() const {
  return state_->url();
}

std::string Listener::add_tls(const std::string& address, std::uint16_t port, const TlsIdentity& identity) {
  return state_->listen(address, port, identity);
}

void Listener::start(Node& node) {
  state_->start(node);
}

void Listener::stop() {
  state_->stop();
}

}  // namespace sectional
