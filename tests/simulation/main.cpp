// A seeded simulation of whole nodes. See docs/cluster.md.
//
//     simulation seeds FIRST COUNT [FLAW]    runs each seed in a process of its own, and prints failures and totals
//     simulation trace SEED [FLAW]           runs one seed, and prints all that happened
//     simulation scale NODES DATABASES       measures a large cluster
//
// A FLAW is `unsettled-resharding` or `believes-old-folders`. With one, `seeds` ends at the first failure.

#include <rocksdb/db.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <span>

#include "base/crypto/crypto.hpp"
#include "model/collation.hpp"
#include "tests/simulation/flaws.hpp"
#include "tests/simulation/scenarios.hpp"
#include "tests/simulation/trace.hpp"

namespace sectional::simulation {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMostRealSeconds = 60;
constexpr int kBackgroundThreads = 4;

std::uint64_t current_seed = 0;
bool shows_trace = false;

/// Any fiber may throw, so the handler of uncaught exceptions is where a seed fails.
[[noreturn]] void report_failure() {
  if (shows_trace) print_trace();
  try {
    if (const auto error = std::current_exception()) std::rethrow_exception(error);
    fmt::print("seed {}: terminated\n", current_seed);
  } catch (const std::exception& error) {
    fmt::print("seed {}: {}\n", current_seed, error.what());
  }
  std::_Exit(1);
}

/// Does once what would otherwise take time in every seed. It also starts the threads that all of a program's stores
/// share, which must not belong to a node and die with it.
void prepare_libraries() {
  collation_key(JsonView(R"("text")"));
  hmac(Digest::sha256, md5({}), sha256({}));
  rocksdb::Options options;
  options.create_if_missing = true;
  options.max_background_flushes = options.max_background_compactions = kBackgroundThreads;
  rocksdb::DB* kept_open = nullptr;
  if (!rocksdb::DB::Open(options, "shared", &kept_open).ok()) throw std::runtime_error("Cannot open a store.");
}

/// Runs `work` in a child process, in an empty folder. Returns whether it succeeded. The parent allocates nothing, so
/// every child starts with the same heap, and sets that are ordered by address have the same order.
template <class Work>
bool in_child(Work work) {
  if (fork() == 0) {
    fs::remove_all("run");
    fs::create_directory("run");
    fs::current_path("run");
    seed(current_seed);
    work();
    std::_Exit(0);
  }
  int status = 0;
  ::wait(&status);
  if (WIFSIGNALED(status)) fmt::print("seed {}: {}\n", current_seed, strsignal(WTERMSIG(status)));
  return status == 0;
}

int run_seeds(std::uint64_t first, std::uint64_t count, Flaw flaw) {
  put_back(flaw);
  auto& totals =
      *static_cast<Totals*>(mmap(nullptr, sizeof(Totals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::uint64_t failures = 0;
  for (current_seed = first; current_seed < first + count && (flaw == Flaw::none || failures == 0); ++current_seed) {
    const bool has_passed = in_child([&totals] {
      alarm(kMostRealSeconds);
      const auto own = run_faults();
      for (const auto member :
           {&Totals::requests, &Totals::faults, &Totals::old_folders, &Totals::reshardings, &Totals::seconds})
        totals.*member += own.*member;
      if (shows_trace) print_trace();
    });
    failures += has_passed ? 0 : 1;
  }
  fmt::print(R"({{"seeds":{},"failures":{},"requests":{},"faults":{},"old_folders":{},"reshardings":{},"seconds":{}}})"
             "\n",
             current_seed - first, failures, totals.requests, totals.faults, totals.old_folders, totals.reshardings,
             totals.seconds);
  return failures == 0 ? 0 : 1;
}

Flaw flaw_named(std::string_view name) {
  if (name == "unsettled-resharding") return Flaw::unsettled_resharding;
  if (name == "believes-old-folders") return Flaw::believes_old_folders;
  if (!name.empty()) throw std::invalid_argument("Unknown flaw.");
  return Flaw::none;
}

int run(std::span<char*> arguments) {
  const auto word = [&](std::size_t n) { return n < arguments.size() ? arguments[n] : ""; };
  const auto number = [&](std::size_t n) { return std::strtoull(word(n), nullptr, 10); };
  const std::string_view command = word(1);
  shows_trace = command == "trace";
  if (shows_trace) return run_seeds(number(2), 1, flaw_named(word(3)));
  if (command == "seeds") return run_seeds(number(2), number(3), flaw_named(word(4)));
  if (command == "scale") return in_child([&] { measure_scale(number(2), number(3)); }) ? 0 : 1;
  std::fputs("Usage: simulation seeds FIRST COUNT [FLAW] | trace SEED [FLAW] | scale NODES DATABASES\n", stderr);
  return 2;
}

}  // namespace
}  // namespace sectional::simulation

int main(int argc, char** argv) {
  using namespace sectional::simulation;
  // A folder in memory, whose name has the same length in every run.
  std::string folder = "/dev/shm/sectional-simulation-XXXXXX";
  fs::current_path(mkdtemp(folder.data()));
  std::set_terminate(report_failure);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  start_trace();
  prepare_libraries();
  const int status = run({argv, static_cast<std::size_t>(argc)});
  fs::remove_all(folder);
  std::_Exit(status);
}
