#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Runs every thread of every node as a fiber of one real thread, in an order that depends only on the seed. Time is
// simulated: it jumps ahead whenever all fibers wait. `libc.cpp` makes the server's threads, locks and clocks use this.

namespace sectional::simulation {

/// The true time since the simulation began, or a stretch of it.
using Time = std::chrono::nanoseconds;
inline constexpr Time kNever = Time::max();

struct Fiber;

/// One run of a node's program. Its fibers pause and die together, and share its clocks. It is never destroyed.
struct Process {
  enum class State { running, paused, dead };

  std::string name;
  /// How fast its clocks run, and how far ahead of the true time they are.
  double clock_rate = 1;
  Time monotonic_offset{};
  Time wall_offset{};
  State state = State::running;
  /// The fibers that would run if it were not paused.
  std::vector<Fiber*> held;
};

/// Starts the random choices anew. It also chooses how often fibers are interrupted.
void seed(std::uint64_t number);
std::uint64_t random_below(std::uint64_t limit);
bool one_in(std::uint64_t count);
/// Each order of magnitude between the two is as likely as any other.
Time random_time(Time least, Time most);

Time now();

// The calling fiber's clocks. One without a process has the true time.

Time monotonic_time();
Time wall_time();
/// The true time at which a stretch that starts now is over by those clocks.
Time after_local(Time stretch);

/// The calling fiber's number. The program's first thread is 0.
std::uint64_t current_fiber();
/// Null for the fibers of the simulation itself.
Process* current_process();

/// Returns the new fiber's number.
std::uint64_t spawn(Process* process, std::function<void()> work);
void join(std::uint64_t fiber);
/// Has the calling fiber run this when it ends.
void at_fiber_exit(std::function<void()> action);

/// Waits for `wake` with the same key. Returns false if the time came first.
bool wait(const void* key, Time until = kNever);
void wake(const void* key, std::size_t most = SIZE_MAX);
void sleep(Time stretch);

/// Now and then lets other fibers run, or stalls this one. It never does while the fiber holds a lock: all nodes share
/// the locks of libraries, so a fiber must not die with one.
void maybe_interrupt();
void count_locks(int taken);

void pause(Process& process);
void resume(Process& process);
/// Its fibers never run again. Their memory is not freed.
void kill(Process& process);

}  // namespace sectional::simulation
