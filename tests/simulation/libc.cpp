// The functions by which a program waits, and learns the time or anything else that differs between runs. They are
// defined here in terms of the scheduler, and the linker prefers these to the libraries' own. So the server, RocksDB
// and the C++ library run unchanged. The locks keep their state in the members of glibc's types.

#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <span>
#include <utility>

#include "tests/simulation/scheduler.hpp"

namespace {

namespace sim = sectional::simulation;
using sim::Time;

/// The library's own function of that name.
#define ORIGINAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

Time time_of(const timespec& time) {
  return time.tv_sec > INT32_MAX ? sim::kNever : std::chrono::seconds(time.tv_sec) + Time(time.tv_nsec);
}

Time read_clock(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ? sim::wall_time() : sim::monotonic_time();
}

Time true_deadline(clockid_t clock, const timespec* deadline) {
  return deadline == nullptr ? sim::kNever : sim::after_local(time_of(*deadline) - read_clock(clock));
}

bool try_lock(pthread_mutex_t& mutex) {
  auto& state = mutex.__data;
  const auto self = static_cast<int>(sim::current_fiber());
  if (state.__count > 0 && (state.__kind != PTHREAD_MUTEX_RECURSIVE || state.__owner != self)) return false;
  ++state.__count;
  state.__owner = self;
  sim::count_locks(1);
  return true;
}

void lock(pthread_mutex_t& mutex) {
  for (; !try_lock(mutex); sim::wait(&mutex)) mutex.__data.__lock = 1;
}

int wait_for(pthread_cond_t* condition, pthread_mutex_t* mutex, Time until) {
  pthread_mutex_unlock(mutex);
  const bool was_woken = sim::wait(condition, until);
  lock(*mutex);
  return was_woken ? 0 : ETIMEDOUT;
}

enum class Access { shared, exclusive };

bool try_lock(pthread_rwlock_t& rwlock, Access access) {
  auto& state = rwlock.__data;
  if (state.__cur_writer != 0 || (access == Access::exclusive && state.__readers > 0)) return false;
  ++state.__readers;
  state.__cur_writer = access == Access::exclusive ? 1 : 0;
  sim::count_locks(1);
  return true;
}

int lock(pthread_rwlock_t& rwlock, Access access) {
  for (; !try_lock(rwlock, access); sim::wait(&rwlock)) rwlock.__data.__writers = 1;
  return 0;
}

long futex(const int* word, int operation, int value, const timespec* timeout) {
  const int command = operation & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE) return sim::wake(word, static_cast<std::size_t>(value)), 0;
  if (*word != value) return errno = EAGAIN, -1;
  const auto until =
      command == FUTEX_WAIT && timeout != nullptr
          ? sim::after_local(time_of(*timeout))
          : true_deadline((operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, timeout);
  if (sim::wait(word, until)) return 0;
  return errno = ETIMEDOUT, -1;
}

}  // namespace

extern "C" {

// Threads.

int pthread_create(pthread_t* thread, const pthread_attr_t* /*attributes*/, void* (*work)(void*),
                   void* argument) noexcept {
  __libc_single_threaded = 0;
  *thread = sim::spawn(sim::current_process(), [work, argument] { work(argument); });
  return 0;
}

int pthread_join(pthread_t thread, void** /*result*/) {
  return sim::join(thread), 0;
}
int pthread_detach(pthread_t /*thread*/) noexcept {
  return 0;
}
int pthread_setname_np(pthread_t /*thread*/, const char* /*name*/) noexcept {
  return 0;
}

// Libraries pass the first thread's id to functions that are not replaced.
pthread_t pthread_self() noexcept {
  static constinit pthread_t first = 0;
  if (first == 0) first = ORIGINAL(pthread_self)();
  return sim::current_fiber() == 0 ? first : sim::current_fiber();
}

int sched_yield() noexcept {
  return sim::sleep(std::chrono::microseconds(10)), 0;
}
int sched_getcpu() noexcept {
  return 0;
}
int get_nprocs() noexcept {
  return sim::one_in(2) ? 2 : 4;
}
int setpriority(__priority_which_t /*which*/, id_t /*who*/, int /*priority*/) noexcept {
  return 0;
}

// Locks.

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  sim::maybe_interrupt();
  return lock(*mutex), 0;
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return try_lock(*mutex) ? 0 : EBUSY;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  sim::count_locks(-1);
  if (--mutex->__data.__count == 0 && std::exchange(mutex->__data.__lock, 0) != 0) sim::wake(mutex);
  return 0;
}

int pthread_rwlock_rdlock(pthread_rwlock_t* rwlock) noexcept {
  return lock(*rwlock, Access::shared);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* rwlock) noexcept {
  return lock(*rwlock, Access::exclusive);
}
int pthread_rwlock_tryrdlock(pthread_rwlock_t* rwlock) noexcept {
  return try_lock(*rwlock, Access::shared) ? 0 : EBUSY;
}
int pthread_rwlock_trywrlock(pthread_rwlock_t* rwlock) noexcept {
  return try_lock(*rwlock, Access::exclusive) ? 0 : EBUSY;
}

int pthread_rwlock_unlock(pthread_rwlock_t* rwlock) noexcept {
  auto& state = rwlock->__data;
  sim::count_locks(-1);
  state.__cur_writer = 0;
  if (--state.__readers == 0 && std::exchange(state.__writers, 0) != 0) sim::wake(rwlock);
  return 0;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_for(condition, mutex, sim::kNever);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  return wait_for(condition, mutex, true_deadline(clock, deadline));
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  return pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, deadline);
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  return sim::wake(condition, 1), 0;
}
int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  return sim::wake(condition), 0;
}

int pthread_once(pthread_once_t* state, void (*work)()) {
  enum { fresh, running, done };
  while (*state == running) sim::wait(state);
  if (*state == done) return 0;
  *state = running;
  sim::count_locks(1);
  work();
  sim::count_locks(-1);
  *state = done;
  return sim::wake(state), 0;
}

// Futures and semaphores call the kernel directly.
long syscall(long number, ...) noexcept {
  std::array<long, 6> given{};
  va_list arguments;
  va_start(arguments, number);
  for (auto& argument : given) argument = va_arg(arguments, long);
  va_end(arguments);
  const auto [a, b, c, d, e, f] = given;
  if (number != SYS_futex) return ORIGINAL(syscall)(number, a, b, c, d, e, f);
  return futex(reinterpret_cast<const int*>(a), static_cast<int>(b), static_cast<int>(c),
               reinterpret_cast<const timespec*>(d));
}

// Time.

int clock_gettime(clockid_t clock, timespec* into) noexcept {
  const auto time = read_clock(clock);
  *into = {time / std::chrono::seconds(1), (time % std::chrono::seconds(1)).count()};
  return 0;
}

int gettimeofday(timeval* into, void* /*zone*/) noexcept {
  const auto time = sim::wall_time();
  *into = {time / std::chrono::seconds(1), time % std::chrono::seconds(1) / std::chrono::microseconds(1)};
  return 0;
}

time_t time(time_t* into) noexcept {
  const time_t seconds = sim::wall_time() / std::chrono::seconds(1);
  if (into != nullptr) *into = seconds;
  return seconds;
}

int nanosleep(const timespec* stretch, timespec* /*left*/) {
  return sim::wait(nullptr, sim::after_local(time_of(*stretch))), 0;
}
int usleep(useconds_t stretch) {
  return sim::sleep(std::chrono::microseconds(stretch)), 0;
}

// Chance, and work that would only make a seed slow. `Disk` decides what a power cut loses.

int RAND_bytes(unsigned char* into, int count) {
  for (auto& byte : std::span(into, static_cast<std::size_t>(count)))
    byte = static_cast<unsigned char>(sim::random_below(256));
  return 1;
}

int PKCS5_PBKDF2_HMAC(const char* password, int password_size, const unsigned char* salt, int salt_size,
                      int /*iterations*/, const EVP_MD* digest, int size, unsigned char* into) {
  return ORIGINAL(PKCS5_PBKDF2_HMAC)(password, password_size, salt, salt_size, 1, digest, size, into);
}

int fsync(int /*file*/) {
  return 0;
}
int posix_fallocate(int /*file*/, off_t /*offset*/, off_t /*size*/) {
  return 0;
}

}  // extern "C"

// The compiler calls these for `thread_local` variables, and around the first use of a static one.
namespace __cxxabiv1 {
extern "C" {

int __cxa_thread_atexit(void (*destroy)(void*), void* object, void* /*library*/) noexcept {
  return sim::at_fiber_exit([destroy, object] { destroy(object); }), 0;
}

int __cxa_guard_acquire(__guard* guard) {
  if (*guard != 0) return 0;
  return sim::count_locks(1), 1;
}

void __cxa_guard_release(__guard* guard) noexcept {
  *reinterpret_cast<char*>(guard) = 1;
  sim::count_locks(-1);
}

void __cxa_guard_abort(__guard* /*guard*/) noexcept {
  sim::count_locks(-1);
}

}  // extern "C"
}  // namespace __cxxabiv1
