#include "tests/simulation/scheduler.hpp"

#include <link.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <random>
#include <span>
#include <utility>

namespace sectional::simulation {

struct Fiber {
  std::uint64_t number = 0;
  Process* process = nullptr;
  std::function<void()> work;
  std::vector<std::function<void()>> at_exit;
  ucontext_t context{};
  void* stack = nullptr;
  /// Its `thread_local` variables, while another fiber runs.
  std::string locals;
  int locks = 0;
  bool has_ended = false;
  bool was_woken = false;
  std::multimap<const void*, Fiber*>::iterator waiting;
  std::multimap<Time, Fiber*>::iterator timer;
};

namespace {

using namespace std::chrono_literals;

constexpr std::size_t kStackBytes = 512 << 10;
/// Time passes in every loop, so that one with a deadline ends.
constexpr Time kClockReadTime = 100ns;
constexpr Time kSwitchTime = 1us;
constexpr Time kWallTimeAtStart = std::chrono::years(55);

/// The `thread_local` variables of the program and of the C++ library, which has the exceptions in flight. Other
/// libraries never wait while they use theirs.
struct ThreadLocals {
  ThreadLocals() {
    // The library's block is listed only once it has been used.
    [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
    dl_iterate_phdr(
        [](dl_phdr_info* module, std::size_t /*size*/, void* self) {
          static_cast<ThreadLocals*>(self)->add(*module);
          return 0;
        },
        this);
  }

  void add(const dl_phdr_info& module) {
    if (const std::string_view name = module.dlpi_name; !name.empty() && name.find("libstdc++") == name.npos) return;
    for (const auto& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      if (segment.p_type != PT_TLS) continue;
      blocks.emplace_back(static_cast<char*>(module.dlpi_tls_data), segment.p_memsz);
      initial.append(reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr), segment.p_filesz);
      initial.append(segment.p_memsz - segment.p_filesz, '\0');
    }
  }

  void exchange(std::string& saved, const std::string& restored) const {
    for (std::size_t at = 0; const auto block : blocks) {
      std::memcpy(&saved[at], block.data(), block.size());
      std::memcpy(block.data(), &restored[at], block.size());
      at += block.size();
    }
  }

  std::vector<std::span<char>> blocks;
  std::string initial;
};

class Scheduler {
 public:
  Scheduler() { current->locals = locals_.initial; }

  std::uint64_t spawn(Process* process, std::function<void()> work, void (*entry)()) {
    auto* fiber = fibers.emplace_back(new Fiber{fibers.size(), process, std::move(work)});
    fiber->locals = locals_.initial;
    if (spare_stacks_.empty()) {
      spare_stacks_.push_back(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0));
    }
    fiber->stack = spare_stacks_.back();
    spare_stacks_.pop_back();
    getcontext(&fiber->context);
    fiber->context.uc_stack = {fiber->stack, 0, kStackBytes};
    makecontext(&fiber->context, entry, 0);
    runnable.push_back(fiber);
    return fiber->number;
  }

  void end_current() {
    current->has_ended = true;
    wake(current, SIZE_MAX);
    spare_stacks_.push_back(current->stack);
    switch_away();
  }

  bool wait(const void* key, Time until) {
    current->waiting = key != nullptr ? waiting_.emplace(key, current) : waiting_.end();
    current->timer = until != kNever ? timers_.emplace(until, current) : timers_.end();
    switch_away();
    return current->was_woken;
  }

  void wake(const void* key, std::size_t most) {
    for (auto at = waiting_.lower_bound(key); most > 0 && at != waiting_.end() && at->first == key;) {
      make_runnable(*(at++)->second, true);
      --most;
    }
  }

  void switch_away() {
    auto* previous = std::exchange(current, pick());
    if (previous == current) return;
    locals_.exchange(previous->locals, current->locals);
    swapcontext(&previous->context, &current->context);
  }

  std::mt19937_64 random;
  std::uint64_t locks_for_interruption = UINT64_MAX;
  Time now{};
  Fiber* current = new Fiber;
  std::vector<Fiber*> fibers{current};
  std::vector<Fiber*> runnable;

 private:
  void make_runnable(Fiber& fiber, bool was_woken) {
    if (fiber.waiting != waiting_.end()) waiting_.erase(fiber.waiting);
    if (fiber.timer != timers_.end()) timers_.erase(fiber.timer);
    fiber.was_woken = was_woken;
    runnable.push_back(&fiber);
  }

  Fiber* pick() {
    for (now += kSwitchTime;;) {
      if (runnable.empty() && timers_.empty()) {
        std::fputs("Every fiber waits for another.\n", stderr);
        std::abort();
      }
      if (runnable.empty()) now = std::max(now, timers_.begin()->first);
      while (!timers_.empty() && timers_.begin()->first <= now) make_runnable(*timers_.begin()->second, false);

      auto* fiber = std::exchange(runnable[random() % runnable.size()], runnable.back());
      runnable.pop_back();
      const auto state = fiber->process != nullptr ? fiber->process->state : Process::State::running;
      if (state == Process::State::running) return fiber;
      if (state == Process::State::paused) fiber->process->held.push_back(fiber);
    }
  }

  const ThreadLocals locals_;
  std::multimap<const void*, Fiber*> waiting_;
  std::multimap<Time, Fiber*> timers_;
  std::vector<void*> spare_stacks_;
};

/// Libraries take locks before `main` and after it, so it is made on first use and never destroyed. A local static
/// would itself take a lock.
Scheduler& scheduler() {
  static constinit Scheduler* instance = nullptr;
  if (instance == nullptr) instance = new Scheduler;
  return *instance;
}

void run_fiber() {
  auto& fiber = *scheduler().current;
  std::exchange(fiber.work, nullptr)();
  while (!fiber.at_exit.empty()) {
    const auto action = std::move(fiber.at_exit.back());
    fiber.at_exit.pop_back();
    action();
  }
  scheduler().end_current();
}

Time scaled(Time time, double factor) {
  return Time(static_cast<Time::rep>(static_cast<double>(time.count()) * factor));
}

Time local_time(Time Process::* offset) {
  const auto time = scheduler().now += kClockReadTime;
  const auto* process = current_process();
  return process != nullptr ? scaled(time, process->clock_rate) + process->*offset : time;
}

}  // namespace

void seed(std::uint64_t number) {
  scheduler().random.seed(number);
  scheduler().locks_for_interruption = std::uint64_t{16} << 2 * random_below(4);
}

std::uint64_t random_below(std::uint64_t limit) {
  return scheduler().random() % limit;
}

bool one_in(std::uint64_t count) {
  return random_below(count) == 0;
}

Time random_time(Time least, Time most) {
  const auto ratio = static_cast<double>(most.count()) / static_cast<double>(least.count());
  return scaled(least, std::pow(ratio, std::generate_canonical<double, 32>(scheduler().random)));
}

Time now() {
  return scheduler().now += kClockReadTime;
}

Time monotonic_time() {
  return local_time(&Process::monotonic_offset);
}

Time wall_time() {
  return kWallTimeAtStart + local_time(&Process::wall_offset);
}

Time after_local(Time stretch) {
  if (stretch > std::chrono::years(1)) return kNever;
  const auto* process = current_process();
  return now() + scaled(std::max(stretch, Time()), process != nullptr ? 1 / process->clock_rate : 1);
}

std::uint64_t current_fiber() {
  return scheduler().current->number;
}

Process* current_process() {
  return scheduler().current->process;
}

std::uint64_t spawn(Process* process, std::function<void()> work) {
  return scheduler().spawn(process, std::move(work), run_fiber);
}

void join(std::uint64_t fiber) {
  for (const auto* joined = scheduler().fibers.at(fiber); !joined->has_ended;) wait(joined);
}

void at_fiber_exit(std::function<void()> action) {
  scheduler().current->at_exit.push_back(std::move(action));
}

bool wait(const void* key, Time until) {
  return scheduler().wait(key, until);
}

void wake(const void* key, std::size_t most) {
  scheduler().wake(key, most);
}

void sleep(Time stretch) {
  wait(nullptr, now() + stretch);
}

void maybe_interrupt() {
  auto& all = scheduler();
  if (all.current->locks > 0 || all.current->process == nullptr || !one_in(all.locks_for_interruption)) return;
  if (one_in(8)) return sleep(random_time(10us, 20ms));
  all.runnable.push_back(all.current);
  all.switch_away();
}

void count_locks(int taken) {
  scheduler().current->locks += taken;
}

void pause(Process& process) {
  if (process.state == Process::State::running) process.state = Process::State::paused;
}

void resume(Process& process) {
  if (process.state != Process::State::paused) return;
  process.state = Process::State::running;
  for (auto* fiber : std::exchange(process.held, {})) scheduler().runnable.push_back(fiber);
}

void kill(Process& process) {
  process.state = Process::State::dead;
  if (current_process() == &process) scheduler().switch_away();
}

}  // namespace sectional::simulation
