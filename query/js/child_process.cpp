#include "query/js/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "base/c_strings.hpp"
#include "base/error.hpp"
#include "query/js/protocol.hpp"
#include "query/js/sandbox.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxLineBytes = 64 << 20;
/// The parent enforces this limit, since the child's own misses the regions that the engine reserved at startup.
constexpr std::uint64_t kMaxResidentBytes = kScriptMemoryBytes + (128 << 20);
constexpr auto kMemoryCheckInterval = 20ms;

void check_start(int error) {
  if (error == 0) return;
  throw Error::script_process_failed(
      "A JavaScript process could not be started: " + std::generic_category().message(error) + ".");
}

std::vector<std::string> child_environment() {
  // The engine reads its options from here. One thread collects garbage, since other children want the other cores.
  std::vector<std::string> variables{"JSC_useJIT=0", "JSC_useConcurrentGC=0", "JSC_numberOfGCMarkers=1", "TZ=UTC"};
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) variables.push_back(std::string("LD_LIBRARY_PATH=") + path);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  // The engine crashes when it runs out of memory, a confined process cannot symbolise a report, freed memory counts
  // against its limit, and the engine's own synchronisation is invisible.
  variables.emplace_back(
      "ASAN_OPTIONS=handle_segv=0:handle_sigbus=0:symbolize=0:use_sigaltstack=0:quarantine_size_mb=4:detect_stack_use_"
      "after_return=0");
  variables.emplace_back("TSAN_OPTIONS=report_bugs=0");
#endif
  return variables;
}

pid_t spawn(const std::string& executable, int channel, int lifeline) {
  posix_spawn_file_actions_t files;
  check_start(posix_spawn_file_actions_init(&files));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> files_owner(
      &files, posix_spawn_file_actions_destroy);
  // Either descriptor may already have the other's target number, so the lifeline goes through a spare descriptor.
  const int spare = channel == STDIN_FILENO ? STDOUT_FILENO : STDIN_FILENO;
  check_start(posix_spawn_file_actions_adddup2(&files, lifeline, spare));
  check_start(posix_spawn_file_actions_adddup2(&files, channel, kChannelDescriptor));
  check_start(posix_spawn_file_actions_adddup2(&files, spare, kLifelineDescriptor));
  check_start(posix_spawn_file_actions_addclosefrom_np(&files, kLifelineDescriptor + 1));
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    check_start(posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0));
  }

  posix_spawnattr_t attributes;
  check_start(posix_spawnattr_init(&attributes));
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> arguments{executable, std::string(kSandboxArgument)};
  auto environment = child_environment();
  pid_t pid = 0;
  const int error = posix_spawn(&pid, executable.c_str(), &files, &attributes, c_strings(arguments).data(),
                                c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  check_start(error);
  return pid;
}

}  // namespace

ChildProcess::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

ChildProcess::ChildProcess(const std::string& executable) {
  Descriptor far_channel;
  Descriptor far_lifeline;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) check_start(errno);
  far_channel.number = ends[0];
  channel_.number = ends[1];
  if (pipe2(ends.data(), O_CLOEXEC) != 0) check_start(errno);
  far_lifeline.number = ends[0];
  lifeline_.number = ends[1];
  pid_ = spawn(executable, far_channel.number, far_lifeline.number);
}

ChildProcess::~ChildProcess() {
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void ChildProcess::write(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const auto count = send(channel_.number, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN || errno == EINTR) {
      wait_for(POLLOUT, deadline);
    } else {
      throw ChildLost{ChildLost::Cause::ended};
    }
  }
}

std::string_view ChildProcess::read_line(Deadline deadline) {
  auto end = received_.find('\n', unread_);
  if (end == std::string::npos) {
    // Move the unread bytes to a new string, so that the memory of one long reply is released.
    std::string(received_, unread_).swap(received_);
    unread_ = 0;
  }
  while (end == std::string::npos) {
    if (received_.size() > kMaxLineBytes) throw ChildLost{ChildLost::Cause::oversized_reply};
    wait_for(POLLIN, deadline);
    std::array<char, 32 * 1024> block;
    const auto count = recv(channel_.number, block.data(), block.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count <= 0) throw ChildLost{ChildLost::Cause::ended};
    const auto searched = received_.size();
    received_.append(block.data(), static_cast<std::size_t>(count));
    end = received_.find('\n', searched);
  }
  if (end == unread_) throw ChildLost{ChildLost::Cause::malformed_reply};
  const auto start = std::exchange(unread_, end + 1);
  is_new_ = false;
  return std::string_view(received_).substr(start, end - start);
}

void ChildProcess::interrupt() {
  shutdown(channel_.number, SHUT_RDWR);
}

void ChildProcess::wait_for(short events, Deadline deadline) {
  for (;;) {
    const auto now = Clock::now();
    if (now >= deadline) throw ChildLost{ChildLost::Cause::deadline};
    if (now >= next_memory_check_) {
      if (resident_bytes() > kMaxResidentBytes) throw ChildLost{ChildLost::Cause::memory};
      next_memory_check_ = now + kMemoryCheckInterval;
    }
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline, next_memory_check_) - now);
    pollfd watched{channel_.number, events, 0};
    if (poll(&watched, 1, static_cast<int>(pause.count())) > 0) return;
  }
}

std::uint64_t ChildProcess::resident_bytes() const {
  std::uint64_t total_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/" + std::to_string(pid_) + "/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace sectional
