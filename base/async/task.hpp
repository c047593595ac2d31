#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace sectional {

/// A value or the exception thrown in its place.
template <class T>
class Outcome {
 public:
  void return_value(T value) { value_.emplace(std::move(value)); }
  void unhandled_exception() { error_ = std::current_exception(); }

  template <class Work>
  void capture(Work&& work) {
    try {
      return_value(work());
    } catch (...) {
      unhandled_exception();
    }
  }

  T take() {
    if (error_) std::rethrow_exception(error_);
    return std::move(*value_);
  }

 private:
  std::optional<T> value_;
  std::exception_ptr error_;
};

template <>
class Outcome<void> {
 public:
  void return_void() {}
  void unhandled_exception() { error_ = std::current_exception(); }

  template <class Work>
  void capture(Work&& work) {
    try {
      work();
    } catch (...) {
      unhandled_exception();
    }
  }

  void take() {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

/// A coroutine that starts when it is awaited, and runs on its awaiter's thread.
///
/// GCC 12 destroys some temporaries of a `co_await` expression twice: lambdas that own what they capture, and
/// aggregates built with braces. Give those a name first.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : Outcome<T> {
    struct ResumeAwaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().awaiter;
      }
    };

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeAwaiter final_suspend() noexcept { return {}; }

    std::coroutine_handle<> awaiter;
  };

  Task(Task&& other) noexcept : self_(std::exchange(other.self_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (self_) self_.destroy();
  }

  bool await_ready() const noexcept { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> awaiter) noexcept {
    self_.promise().awaiter = awaiter;
    return self_;
  }
  T await_resume() { return self_.promise().take(); }

 private:
  explicit Task(std::coroutine_handle<promise_type> self) : self_(self) {}
  std::coroutine_handle<promise_type> self_;
};

/// A coroutine that starts at once, that nothing awaits, and that must not throw.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

}  // namespace sectional
