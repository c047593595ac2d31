#include "net/network_threads.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>

namespace sectional {

NetworkThread::NetworkThread()
    : context_(std::make_unique<boost::asio::io_context>(1)), thread_([this] {
        const auto keeps_running = boost::asio::make_work_guard(*context_);
        context_->run();
      }) {}

NetworkThread::~NetworkThread() {
  stop();
}

void NetworkThread::post(std::function<void()> action) {
  boost::asio::post(*context_, std::move(action));
}

Executor::Timer NetworkThread::at(Deadline when, std::function<void()> action) {
  auto timer = std::make_shared<boost::asio::steady_timer>(*context_, when);
  // A timer that has already fired cannot be cancelled, so its handler checks that it still exists.
  timer->async_wait([alive = std::weak_ptr(timer), action = std::move(action)](boost::system::error_code error) {
    if (!error && !alive.expired()) action();
  });
  return timer;
}

void NetworkThread::stop() {
  context_->stop();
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
