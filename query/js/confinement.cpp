#include "query/js/confinement.hpp"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <initializer_list>
#include <memory>
#include <string>
#include <system_error>

namespace sectional {
namespace {

/// The engine aborts at its start with less than about 5 GB of address space for data.
constexpr std::uint64_t kEngineStartBytes = 8ULL << 30;

void check_errno(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
}

void check_seccomp(int result) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), "seccomp");
}

void lower_limit(int resource, rlim_t value) {
  rlimit limit{};
  check_errno(getrlimit(resource, &limit), "getrlimit");
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
  check_errno(setrlimit(resource, &limit), "setrlimit");
}

/// What the kernel counts against `RLIMIT_DATA`.
std::uint64_t data_bytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmData:" && status >> kilobytes) return kilobytes * 1024;
  }
  throw std::system_error(ENOENT, std::generic_category(), "/proc/self/status");
}

}  // namespace

void die_with_pipe(int descriptor) {
  check_errno(fcntl(descriptor, F_SETOWN, getpid()), "F_SETOWN");
  check_errno(fcntl(descriptor, F_SETSIG, SIGKILL), "F_SETSIG");
  check_errno(fcntl(descriptor, F_SETFL, O_ASYNC), "O_ASYNC");
}

void limit_memory_for_engine_start() {
  // The limit is relative to current use, since a sanitizer has already reserved terabytes.
  lower_limit(RLIMIT_DATA, data_bytes() + kEngineStartBytes);
  // No core dumps: the engine aborts when it runs out of memory, which is routine here.
  lower_limit(RLIMIT_CORE, 0);
}

void limit_memory_growth([[maybe_unused]] std::uint64_t bytes) {
  // A sanitizer does not survive a refused mapping, so there the parent's watch on resident size is the only limit.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  lower_limit(RLIMIT_DATA, data_bytes() + bytes);
#endif
}

void restrict_system_calls(int channel) {
  // Refusing rather than killing lets libc and ICU fall back when they look for files of time zones and locales.
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  if (!filter) check_seccomp(-ENOMEM);
  const auto allow = [&](int call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    check_seccomp(seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call, conditions.size(), conditions.begin()));
  };

  for (const int call : {SCMP_SYS(brk),
                         SCMP_SYS(munmap),
                         SCMP_SYS(mremap),
                         SCMP_SYS(madvise),
                         SCMP_SYS(futex),
                         SCMP_SYS(sched_yield),
                         SCMP_SYS(set_robust_list),
                         SCMP_SYS(rseq),
                         SCMP_SYS(sched_getaffinity),
                         SCMP_SYS(getpid),
                         SCMP_SYS(gettid),
                         SCMP_SYS(clock_gettime),
                         SCMP_SYS(gettimeofday),
                         SCMP_SYS(clock_nanosleep),
                         SCMP_SYS(nanosleep),
                         SCMP_SYS(getrandom),
                         SCMP_SYS(rt_sigaction),
                         SCMP_SYS(rt_sigprocmask),
                         SCMP_SYS(rt_sigreturn),
                         SCMP_SYS(rt_sigsuspend),
                         SCMP_SYS(restart_syscall),
                         SCMP_SYS(exit),
                         SCMP_SYS(exit_group)}) {
    allow(call);
  }
  for (const int call : {SCMP_SYS(read), SCMP_SYS(write)}) {
    allow(call, {{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(channel), 0}});
  }
#if defined(__SANITIZE_ADDRESS__)
  // ASan asks for the signal stack at every throw and exit.
  allow(SCMP_SYS(sigaltstack));
#endif
  // No memory may be made executable.
  for (const int call : {SCMP_SYS(mmap), SCMP_SYS(mprotect)}) allow(call, {{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}});
  // The collector starts threads and pauses them with signals. A filter cannot read the flags of `clone3`, and on
  // ENOSYS libc uses `clone` instead.
  allow(SCMP_SYS(clone), {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
  allow(SCMP_SYS(tgkill), {{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(getpid()), 0}});
  check_seccomp(seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0, nullptr));

  check_seccomp(seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_TSYNC, 1));
  check_seccomp(seccomp_load(filter.get()));
}

}  // namespace sectional
