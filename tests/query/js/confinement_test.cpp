#include "query/js/confinement.hpp"

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <sstream>
#include <thread>

#include "config/machine.hpp"
#include "query/js/child_pool.hpp"
#include "tests/query/js/test_sandbox.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;

constexpr const char* kLoop = "function () { for (;;); }";

std::string proc_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream("/proc/" + path).rdbuf();
  return text.str();
}

/// The ids of this process's children.
std::vector<std::string> children() {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string id = entry.path().filename();
    const auto parent = "\nPPid:\t" + std::to_string(getpid()) + "\n";
    if (proc_file(id + "/status").find(parent) != std::string::npos) found.push_back(id);
  }
  return found;
}

template <class Condition>
bool eventually(const Condition& condition) {
  for (const auto end = Clock::now() + 30s; !condition(); std::this_thread::sleep_for(5ms)) {
    if (Clock::now() > end) return false;
  }
  return true;
}

/// The wait status of a copy of this process that exits with what `body` returns.
template <class Body>
int status_of_fork(const Body& body) {
  const auto pid = fork();
  if (pid == 0) _exit(body());
  int status = -1;
  waitpid(pid, &status, 0);
  return status;
}

TEST_CASE("a confined process can use its channel, and no file, socket, process or new code") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const int status = status_of_fork([&] {
    restrict_system_calls(ends[1]);
    const auto refused = [](long result) { return result < 0 && errno == EPERM; };
    const auto map = [](int access) { return mmap(nullptr, 4096, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); };
    const std::array holds{write(ends[1], "x", 1) == 1,
                           map(PROT_WRITE) != MAP_FAILED,
                           map(PROT_EXEC) == MAP_FAILED,
                           refused(write(STDOUT_FILENO, "", 0)),
                           refused(open("/dev/null", O_RDONLY)),
                           refused(socket(AF_INET, SOCK_STREAM, 0)),
                           refused(kill(getppid(), 0)),
                           refused(execl("", "", nullptr)),
                           refused(fork())};
    const auto* broken = std::ranges::find(holds, false);
    return broken == holds.end() ? 0 : 1 + static_cast<int>(broken - holds.begin());
  });
  for (const int end : ends) close(end);
  CHECK(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 0);
}

TEST_CASE("a process dies when its lifeline closes") {
  const int status = status_of_fork([] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) return 1;
    die_with_pipe(ends[0]);
    return close(ends[1]);
  });
  CHECK(WIFSIGNALED(status));
  CHECK(WTERMSIG(status) == SIGKILL);
}

TEST_CASE_METHOD(TestSandbox, "a child is confined in every thread, and inherits nothing") {
  setenv("SECTIONAL_TEST_SECRET", "1", 1);
  const int inheritable = open("/dev/zero", O_RDONLY);
  const int high_inheritable = fcntl(inheritable, F_DUPFD, 20);
  CHECK(value_of("[typeof WebAssembly, typeof process, typeof fetch, typeof readFile].join()") ==
        R"("undefined,undefined,undefined,undefined")");
  close(inheritable);
  close(high_inheritable);

  const auto child = children().at(0);
  CHECK_THAT(proc_file(child + "/environ"), Contains("JSC_useJIT=0") && !Contains("SECTIONAL_TEST_SECRET"));
  CHECK(getsid(std::stoi(child)) != getsid(0));
  for (const auto& entry : std::filesystem::directory_iterator("/proc/" + child + "/fd")) {
    CHECK(std::filesystem::read_symlink(entry).string() != "/dev/zero");
  }
  for (const auto& thread : std::filesystem::directory_iterator("/proc/" + child + "/task")) {
    CHECK_THAT(proc_file(child + "/task/" + thread.path().filename().string() + "/status"), Contains("Seccomp:\t2"));
  }
}

TEST_CASE_METHOD(TestSandbox, "a child outlives the thread that started it, and is replaced if it is killed") {
  const std::string counter = "let calls = 0; () => emit(calls += 1)";
  std::thread([&] { emitted(counter); }).join();
  CHECK(emitted(counter) == "[[2,null]]");
  kill(std::stoi(children().at(0)), SIGKILL);
  CHECK(emitted(counter) == "[[1,null]]");
  CHECK(children().size() == 1);
}

TEST_CASE_METHOD(TestSandbox, "the time limit is for one document, and stops any kind of loop") {
  settings.script_timeout_ms.assign("1000");
  const std::vector<std::string> documents(60, "{}");
  const Script slow{"owner", "", "() => { for (const end = Date.now() + 25; Date.now() < end; ); }"};
  CHECK(sandbox.map(slow, documents).size() == documents.size());

  settings.script_timeout_ms.assign("100");
  for (const char* source :
       {kLoop, "() => { for (;;) log('x'); }", "() => (function f() { Promise.resolve().then(f); })()"}) {
    CHECK_THAT(error_from([&] { emitted(source); }),
               StartsWith("os_process_error") && Contains("db/view") && Contains("timed out"));
    CHECK(children().empty());
  }
}

TEST_CASE_METHOD(TestSandbox, "a script that eats memory or floods its output fails, and the next one runs") {
  settings.script_timeout_ms.assign("120000");
  for (const std::string item : {"Array(1e5).fill(0.5)", "new Uint8Array(1e7).fill(1)"}) {
    CHECK_THAT(error_from([&] { emitted("() => { for (const all = []; ; ) all.push(" + item + "); }"); }),
               StartsWith("os_process_error") && Contains("memory"));
  }
  const std::vector<std::string> documents(300, "{}");
  CHECK_THAT(error_from([&] { sandbox.map({"owner", "", "() => emit('x'.repeat(1e6))"}, documents); }),
             Contains("too much output"));
  CHECK(value_of("1") == "1");
}

TEST_CASE_METHOD(TestSandbox, "a script is not blamed for the memory that another one holds") {
  settings.script_timeout_ms.assign("120000");
  const auto hoarder = [](const std::string& name) {
    return "const all = Array.from({length: 150}, () => new Uint8Array(1e6).fill(1)); () => emit(all.length) //" + name;
  };
  CHECK(emitted(hoarder("first")) == "[[150,null]]");
  CHECK(emitted(hoarder("second")) == "[[150,null]]");
}

TEST_CASE_METHOD(TestSandbox, "loops leave room for other scripts, honour deadlines, and end at a stop") {
  settings.script_timeout_ms.assign("600000");
  const std::size_t cores = std::max(2U, usable_cores());
  std::vector<std::future<std::string>> loops(cores + 6);
  for (auto& loop : loops) loop = std::async(std::launch::async, [&] { return error_from([&] { emitted(kLoop); }); });
  CHECK(eventually([&] { return children().size() >= cores; }));
  CHECK(value_of("1") == "1");

  // The first waits for a child, and the second gets one.
  for (const char* source : {kLoop, "() => { while (true); }"}) {
    auto budget = Budget::until(Clock::now() + 50ms);
    CHECK_THAT(error_from([&] { sandbox.reduce({"owner", "", source}, "null", "[]", true, budget); }),
               StartsWith("timeout"));
  }

  sandbox.stop();
  for (auto& loop : loops) CHECK_THAT(loop.get(), StartsWith("service_unavailable"));
  CHECK_THAT(error_from([&] { value_of("1"); }), StartsWith("service_unavailable"));
  CHECK(children().empty());
}

TEST_CASE("an idle child is ended") {
  ChildPool pool(kTestExecutable, {.children = 2, .children_per_borrower = 1, .idle_time = 50ms});
  {
    auto lease = pool.acquire(Tenant::server, 1, Deadline::max());
    CHECK(lease.child().read_line(Deadline::max()) == "R");
    lease.keep();
  }
  CHECK(eventually([] { return children().empty(); }));
}

TEST_CASE("a child that cannot start gives a clear error") {
  const Settings settings;
  for (const char* executable : {"/no/such/file", "/bin/false"}) {
    Sandbox sandbox(executable, settings);
    CHECK_THAT(error_from([&] { sandbox.compile_error({"owner", "", "() => 1"}); }), Contains("could not be started"));
  }
}

}  // namespace
}  // namespace sectional
