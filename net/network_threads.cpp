#include "net/network_threads.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <sys/eventfd.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace sectional {

/// The thread's event loop, and the actions that were posted to it.
///
/// Asio's own `post` wakes a thread while it holds a lock that the thread needs first. On a shared core the thread then
/// runs, blocks and is woken again, which costs two more switches. So other threads ring a bell here, holding no lock.
class NetworkThread::Loop {
 public:
  Loop() { await_bell(); }
  /// Actions may own sockets, and so must go before the context.
  ~Loop() {
    while (!take_actions().empty()) continue;
    // A handler may post as the context destroys it. With an action waiting, that does not ring the closed bell.
    actions_.emplace_back();
  }

  boost::asio::io_context& context() { return context_; }

  void post(std::function<void()> action, bool is_from_own_thread) {
    std::unique_lock lock(mutex_);
    actions_.push_back(std::move(action));
    if (actions_.size() > 1) return;
    lock.unlock();
    if (is_from_own_thread) return boost::asio::post(context_, [this] { run_actions(); });
    ::eventfd_write(bell_number_, 1);
  }

 private:
  std::vector<std::function<void()>> take_actions() {
    const std::lock_guard lock(mutex_);
    return std::exchange(actions_, {});
  }

  void run_actions() {
    for (auto& action : take_actions()) std::exchange(action, nullptr)();
  }

  void await_bell() {
    bell_.async_read_some(boost::asio::buffer(&rings_, sizeof rings_), [this](auto /*error*/, std::size_t /*size*/) {
      run_actions();
      await_bell();
    });
  }

  std::mutex mutex_;
  std::vector<std::function<void()>> actions_;
  boost::asio::io_context context_{1};
  const int bell_number_ = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type> bell_{context_, bell_number_};
  eventfd_t rings_ = 0;
};

NetworkThread::NetworkThread() : loop_(std::make_unique<Loop>()), thread_([this] { context().run(); }) {}

NetworkThread::~NetworkThread() {
  stop();
}

boost::asio::io_context& NetworkThread::context() const {
  return loop_->context();
}

void NetworkThread::post(std::function<void()> action) {
  loop_->post(std::move(action), context().get_executor().running_in_this_thread());
}

Executor::Timer NetworkThread::at(Deadline when, std::function<void()> action) {
  auto timer = std::make_shared<boost::asio::steady_timer>(context(), when);
  // A timer that has already fired cannot be cancelled, so its handler checks that it still exists.
  timer->async_wait([alive = std::weak_ptr(timer), action = std::move(action)](boost::system::error_code error) {
    if (!error && !alive.expired()) action();
  });
  return timer;
}

void NetworkThread::stop() {
  context().stop();
  if (thread_.joinable()) thread_.join();
}

std::size_t NetworkThreads::nearest() const {
  const auto own = std::ranges::find_if(threads_, &NetworkThread::is_current);
  return own != threads_.end() ? static_cast<std::size_t>(own - threads_.begin()) : 0;
}

void NetworkThreads::stop() {
  for (auto& thread : threads_) thread.stop();
}

}  // namespace sectional
