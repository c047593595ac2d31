#include "tests/simulation/network.hpp"

#include <set>
#include <utility>

#include "tests/simulation/event_loop.hpp"

namespace sectional::simulation {
namespace {

constexpr std::chrono::seconds kLongestHandshake{2};
constexpr std::chrono::microseconds kLeastLatency{20};
constexpr std::uint64_t kNetworkThreads = 2;

}  // namespace

/// A host, and the number of the calling network thread. Each of those has its own connections.
using Route = std::pair<std::string, std::uint64_t>;

struct Network::Connection {
  struct Waiting {
    Peers::OnReply on_reply;
    Executor::Timer deadline;
  };

  std::shared_ptr<Endpoint> caller;
  Route route;
  /// Null if the connection was refused.
  std::shared_ptr<Endpoint> callee;
  /// When the last message in each direction arrives.
  Time forward{};
  Time back{};
  bool is_broken = false;
  std::map<std::uint64_t, Waiting> waiting;
};

/// One process's end of all its connections. Only its loop uses it, except to post to that.
class Network::Endpoint : public std::enable_shared_from_this<Endpoint> {
 public:
  using Delivery = Peers::Delivery;

  Endpoint(Network& network, std::string name) : host(std::move(name)), network_(network) {}

  void call(const Route& route, std::string request, Deadline deadline, Peers::OnReply on_reply) {
    const auto connection = outbound.contains(route) ? outbound[route] : connect(route);
    const auto number = on_reply ? ++last_number_ : 0;
    if (on_reply) {
      connection->waiting[number] = {std::move(on_reply), loop.at(deadline, [connection, number] {
                                       finish(*connection, number, Delivery::broken, {});
                                     })};
    }
    if (!connection->callee) return;
    const auto arrival = transmit(route.first, request, connection->forward);
    connection->callee->loop.run_at(arrival, [connection, number, request = std::move(request)]() mutable {
      if (!connection->is_broken) connection->callee->receive(connection, number, std::move(request));
    });
  }

  void disconnect(const std::shared_ptr<Connection>& connection) {
    if (std::exchange(connection->is_broken, true)) return;
    outbound.erase(connection->route);
    if (connection->callee) connection->callee->inbound.erase(connection);
    const auto delivery = connection->callee ? Delivery::broken : Delivery::not_sent;
    while (!connection->waiting.empty()) finish(*connection, connection->waiting.begin()->first, delivery, {});
  }

  /// Each caller learns of it after the replies that are on their way.
  void reset_inbound() {
    for (const auto& connection : std::exchange(inbound, {})) {
      auto& caller = *connection->caller;
      caller.loop.run_at(std::max(connection->back, network_.arrival(host, caller.host)),
                         [connection] { connection->caller->disconnect(connection); });
    }
  }

  const std::string host;
  EventLoop loop;
  Peers::OnRequest on_request;
  std::map<Route, std::shared_ptr<Connection>> outbound;
  std::set<std::shared_ptr<Connection>> inbound;
  std::uint64_t bytes_sent = 0;
  bool is_stopped = false;

 private:
  static void finish(Connection& connection, std::uint64_t number, Delivery delivery, std::string reply) {
    if (const auto waiting = connection.waiting.extract(number)) waiting.mapped().on_reply(delivery, std::move(reply));
  }

  std::shared_ptr<Connection> connect(const Route& route) {
    const auto& to = route.first;
    const auto connection = outbound[route] = std::make_shared<Connection>(shared_from_this(), route);
    const auto answered = std::max(network_.arrival(host, to), network_.arrival(to, host));
    if (network_.listening_.contains(to) && answered < now() + kLongestHandshake) {
      connection->callee = network_.listening_[to];
      connection->callee->inbound.insert(connection);
      connection->forward = answered;
    } else {
      loop.run_at(std::min(answered, now() + kLongestHandshake), [this, connection] { disconnect(connection); });
    }
    return connection;
  }

  Time transmit(const std::string& to, const std::string& message, Time& last) {
    ++network_.messages;
    network_.bytes += message.size();
    bytes_sent += message.size();
    return last = std::max(last, network_.arrival(host, to));
  }

  void receive(const std::shared_ptr<Connection>& connection, std::uint64_t number, std::string request) {
    const bool is_request = on_request(std::move(request), [this, connection, number](std::string reply) {
      if (number == 0 || is_stopped) return;
      const auto arrival = transmit(connection->caller->host, reply, connection->back);
      connection->caller->loop.run_at(arrival, [connection, number, reply = std::move(reply)]() mutable {
        finish(*connection, number, Delivery::answered, std::move(reply));
      });
    });
    if (!is_request) throw std::logic_error("A node cannot decode another's request.");
  }

  Network& network_;
  std::uint64_t last_number_ = 0;
};

class Network::Links final : public Peers {
 public:
  Links(Network& network, std::shared_ptr<Endpoint> endpoint) : network_(network), end_(std::move(endpoint)) {}

  std::uint16_t port() const override { return 1; }
  std::uint64_t bytes_sent() const override { return end_->bytes_sent; }

  void start(OnRequest on_request) override {
    end_->on_request = std::move(on_request);
    fiber_ = spawn(current_process(), [this] { end_->loop.run(); });
  }

  void stop() override {
    if (std::exchange(end_->is_stopped, true)) return;
    network_.close(end_->host);
    end_->loop.post([this] {
      while (!end_->outbound.empty()) end_->disconnect(std::shared_ptr(end_->outbound.begin()->second));
      for (const auto& [number, action] : std::exchange(delayed_, {})) action();
      end_->loop.stop();
    });
    if (fiber_ != 0) join(fiber_);
  }

  void call(const Address& to, std::string request, Deadline deadline, OnReply on_reply) override {
    if (end_->is_stopped) return on_reply ? on_reply(Delivery::not_sent, {}) : void();
    const Route route{to.host, current_fiber() % kNetworkThreads};
    end_->loop.post([this, route, request = std::move(request), deadline, on_reply = std::move(on_reply)]() mutable {
      end_->call(route, std::move(request), deadline, std::move(on_reply));
    });
  }

  void disconnect(const Address& from) override {
    end_->loop.post([end = end_, from] {
      for (const auto& [route, connection] : std::map(end->outbound)) {
        if (route.first == from.host) end->disconnect(connection);
      }
    });
  }

  void after(Clock::duration delay, std::function<void()> action) override {
    if (end_->is_stopped) return action();
    delayed_[++last_delayed_] = std::move(action);
    end_->loop.run_at(after_local(delay), [this, number = last_delayed_] { delayed_.extract(number).mapped()(); });
  }

 private:
  Network& network_;
  const std::shared_ptr<Endpoint> end_;
  std::uint64_t fiber_ = 0;
  std::map<std::uint64_t, std::function<void()>> delayed_;
  std::uint64_t last_delayed_ = 0;
};

std::unique_ptr<Peers> Network::open(const std::string& host) {
  close(host);
  return std::make_unique<Links>(*this, listening_[host] = std::make_shared<Endpoint>(*this, host));
}

Time Network::arrival(const std::string& from, const std::string& to) const {
  const auto cut = cut_until_.empty() ? cut_until_.end() : cut_until_.find({from, to});
  return std::max(now(), cut == cut_until_.end() ? Time() : cut->second) + random_time(kLeastLatency, latency);
}

void Network::cut(const std::string& from, const std::string& to, Time stretch) {
  auto& until = cut_until_[{from, to}];
  until = std::max(until, now() + stretch);
}

void Network::reset(const std::string& host) {
  if (listening_.contains(host)) listening_[host]->reset_inbound();
}

void Network::close(const std::string& host) {
  reset(host);
  listening_.erase(host);
}

}  // namespace sectional::simulation
