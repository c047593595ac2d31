#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "base/async/executor.hpp"

namespace boost::asio {
class io_context;
}

namespace sectional {

/// A thread that serves some of the node's connections, to clients and to other nodes alike. So a request that is
/// passed to another node changes no thread on either. Nothing that runs on it may block.
class NetworkThread final : public Executor {
 public:
  NetworkThread();
  ~NetworkThread() override;

  boost::asio::io_context& context() const;
  bool is_current() const { return thread_.get_id() == std::this_thread::get_id(); }

  void post(std::function<void()> action) override;
  Timer at(Deadline when, std::function<void()> action) override;

  /// Ends the thread. What has yet to run on it never does.
  void stop();

 private:
  class Loop;
  const std::unique_ptr<Loop> loop_;
  std::jthread thread_;
};

/// All of a node's network threads. Any thread may call it.
class NetworkThreads {
 public:
  explicit NetworkThreads(unsigned count) : threads_(count) {}

  std::size_t size() const { return threads_.size(); }
  NetworkThread& operator[](std::size_t number) { return threads_[number]; }
  /// The caller's own number. All other threads get the first, so that their messages share records and system calls.
  std::size_t nearest() const;

  void stop();

 private:
  std::vector<NetworkThread> threads_;
};

}  // namespace sectional
