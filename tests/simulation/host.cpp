#include "tests/simulation/host.hpp"

#include <spdlog/spdlog.h>

#include <list>

#include "base/json/json_parse.hpp"
#include "http/message/exchange.hpp"
#include "http/transport/forwarded_exchange.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/cluster.hpp"
#include "server/node.hpp"
#include "storage/engine/data_folder.hpp"
#include "tests/simulation/disk.hpp"

namespace sectional::simulation {
namespace {

using namespace std::chrono_literals;

constexpr auto kClientTimeout = 30s;
constexpr auto kGracePeriod = 3s;
constexpr std::size_t kMostDepth = 16;
/// The server allows for clocks that differ by a tenth.
constexpr std::uint64_t kMostDriftInThousandths = 45;

/// A client's request, whole in memory.
class ClientExchange final : public Exchange {
 public:
  ClientExchange(Executor& executor, const std::string& method, const std::string& target, std::string body)
      : executor_(executor),
        body_(std::move(body)),
        head_{method, target, {{"content-type", "application/json"}}, body_.size()} {}

  /// Set once the response is whole, or has broken off.
  std::optional<HttpAnswer> answer;

 private:
  Executor& executor() override { return executor_; }
  const Peer& peer() const override { return peer_; }
  const RequestHead& head() const override { return head_; }
  Task<std::string_view> read_body() override { co_return std::exchange(unread_, {}); }

  Task<void> send(Response response, MemoryClaim& /*memory*/) override {
    for (bool more = response.rest != nullptr; more;) more = co_await response.rest->produce(response.body);
    answer = {response.status, parse_json(response.body, kMostDepth)};
  }

  Executor& executor_;
  const Peer peer_{"client", false, UserContext{"admin", {"_admin"}}};
  const std::string body_;
  const RequestHead head_;
  std::string_view unread_ = body_;
};

}  // namespace

/// What `sectional serve` and its listener do, on the simulated network.
class Host::Run {
 public:
  explicit Run(Host& host) : process{host.name_}, host_(host) {
    process.clock_rate =
        static_cast<double>(1000 - kMostDriftInThousandths + random_below(2 * kMostDriftInThousandths)) / 1000;
    process.monotonic_offset = random_time(1s, 1000h);
    process.wall_offset = random_time(1ms, 1h) * (one_in(2) ? 1 : -1);
    spawn(&process, [this] {
      try {
        serve();
      } catch (const std::exception& error) {
        if (!is_stopping_) throw std::runtime_error(process.name + " exits by itself: " + error.what());
      }
      die();
    });
  }

  void die() {
    node = nullptr;
    wake(this);
    for (const auto& exchange : clients_) wake(exchange.get());
    kill(process);
  }

  void stop() {
    is_stopping_ = true;
    wake(this);
    while (process.state != Process::State::dead) wait(this);
  }

  HttpAnswer request(const std::string& method, const std::string& target, const std::string& body) {
    if (node == nullptr) return {.was_accepted = false};
    const auto kept = std::make_shared<ClientExchange>(loop_, method, target, body);
    const auto exchange = clients_.insert(clients_.end(), kept);
    loop_.post([this, exchange, serving = node] { serve_client(*serving, exchange); });
    wait(kept.get(), now() + kClientTimeout);
    return kept->answer.value_or(HttpAnswer{});
  }

  Process process;
  Disk disk;
  Node* node = nullptr;

 private:
  using Clients = std::list<std::shared_ptr<ClientExchange>>;

  void serve() {
    auto& world = host_.world_;
    const auto& name = host_.name_;
    const DataFolder folder(host_.folder_);
    Config config({}, folder.saved_settings(), world.settings);
    Node served(config, folder.store(), "", disk.access(),
                {.etcd = {kEtcdHost},
                 .name = name,
                 .url = "http://" + name,
                 .host = name,
                 .is_interrupted = [this] { return is_stopping_; },
                 .open_peers = [&](const auto& /*own*/, const auto& /*key*/) { return world.network.open(name); },
                 .open_etcd = [&] { return world.etcd.client_on(name); }});
    const auto network_thread = spawn(&process, [this] { loop_.run(); });
    served.start_jobs([](int /*socket*/, const UserContext& /*user*/) {},
                      [&](auto request, auto cancelled, auto done) {
                        const auto exchange =
                            forwarded_.emplace(forwarded_.end(), loop_, std::move(request), std::move(cancelled));
                        loop_.post([this, &served, exchange, done] { serve_forwarded(served, exchange, done); });
                      });
    for (node = &served; !is_stopping_;) wait(this);

    served.cluster().hand_over();
    served.stop_jobs();
    served.catalog().end_feeds();
    node = nullptr;
    await_requests(now() + kGracePeriod);
    for (const auto& exchange : clients_) exchange->cancel();
    for (auto& exchange : forwarded_) exchange.cancel();
    served.stop_background_work();
    await_requests(kNever);
    loop_.post([this] { loop_.stop(); });
    join(network_thread);
  }

  void await_requests(Time until) {
    while ((!clients_.empty() || !forwarded_.empty()) && now() < until) wait(&clients_, until);
  }

  Detached serve_client(Node& serving, Clients::iterator exchange) {
    try {
      co_await serve_exchange(serving, **exchange);
    } catch (const std::exception& error) {
      spdlog::warn("an answer breaks off: {}", error.what());
    }
    wake(exchange->get());
    clients_.erase(exchange);
    wake(&clients_);
  }

  Detached serve_forwarded(Node& serving, std::list<ForwardedExchange>::iterator exchange,
                           std::function<void(cluster::ForwardedResponse)> done) {
    auto response = co_await exchange->serve(serving);
    done(std::move(response));
    forwarded_.erase(exchange);
    wake(&clients_);
  }

  Host& host_;
  EventLoop loop_;
  Clients clients_;
  std::list<ForwardedExchange> forwarded_;
  bool is_stopping_ = false;
};

Host::Host(World& world, std::string name) : world_(world), name_(std::move(name)), folder_(name_) {}

bool Host::is_running() const {
  return run_ != nullptr && run_->process.state != Process::State::dead;
}

Node* Host::node() const {
  return run_ != nullptr ? run_->node : nullptr;
}

Process& Host::process() const {
  return run_->process;
}

void Host::start() {
  if (!is_running()) run_ = new Run(*this);
}

void Host::stop() {
  if (is_running()) run_->stop();
}

std::filesystem::path Host::copy_folder() {
  const auto copy = name_ + '-' + std::to_string(++folders_);
  if (std::filesystem::exists(folder_)) std::filesystem::copy(folder_, copy, std::filesystem::copy_options::recursive);
  return copy;
}

// The dead process keeps its files open and locked, and RocksDB's shared threads may yet write to them.
void Host::crash() {
  if (!is_running()) return;
  run_->die();
  folder_ = copy_folder();
  world_.network.close(name_);
}

void Host::cut_power() {
  if (!is_running()) return;
  run_->die();
  folder_ = copy_folder();
  run_->disk.lose_unsynced(folder_ / "store");
}

HttpAnswer Host::request(const std::string& method, const std::string& target, const std::string& body) {
  sleep(world_.network.arrival("client", name_) - now());
  return run_ != nullptr ? run_->request(method, target, body) : HttpAnswer{.was_accepted = false};
}

}  // namespace sectional::simulation
