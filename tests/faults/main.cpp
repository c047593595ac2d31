// The server on a `FaultyDisk`, and other tools for the tests of storage.
//
//     faulty_sectional serve DIR ORDER [section.key=value]...    takes further orders on standard input, one a line
//                                                                and --etcd=URL, --node=NAME, --next-version and
//                                                                --other-icu
//     faulty_sectional damage DIR KIND                           see `damage.hpp`
//     faulty_sectional kinds DIR                                 see `record_kinds.hpp`

#include <unicode/coll.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <span>
#include <sstream>
#include <thread>

#include "cli/serve/serve.hpp"
#include "query/js/sandbox.hpp"
#include "storage/engine/data_folder.hpp"
#include "tests/faults/damage.hpp"
#include "tests/faults/faulty_disk.hpp"
#include "tests/faults/record_kinds.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kRecordLifetime = 8 << 20;

void obey(FaultyDisk& disk, const std::string& order) {
  std::istringstream words(order);
  const auto next = [&] {
    std::string word;
    words >> word;
    return word;
  };
  const auto number = [&] { return std::stoull(next()); };
  if (const auto verb = next(); verb == "cut-after") {
    const auto calls = number();
    const auto seed = number();
    using enum FaultyDisk::Counted;
    disk.cut_power_after(calls, seed, next() == "not-logs" ? all_but_logs : all_files);
  } else if (verb == "cut-now") {
    disk.cut_power_now(number());
  } else if (verb == "fill-after") {
    disk.fill_after(number());
  } else if (verb == "report-free") {
    disk.report_free(number());
  } else if (verb == "make-room") {
    disk.fill_after({});
    disk.report_free({});
  } else if (verb == "fail-sync") {
    auto text = next();
    disk.fail_sync_of(std::move(text), next() == "no-space");
  } else if (verb == "ignore-log-syncs") {
    disk.ignore_log_syncs();
  } else if (!verb.empty()) {
    throw std::invalid_argument("Unknown order: " + order);
  }
}

/// Greek collation has another version than the root's and other keys for Latin text, which it orders the same.
void play_other_icu() {
  UErrorCode status = U_ZERO_ERROR;
  icu::Collator::registerInstance(icu::Collator::createInstance("el", status), icu::Locale::getRoot(), status);
  if (U_FAILURE(status)) throw std::runtime_error(u_errorName(status));
}

int serve_on_faulty_disk(const std::vector<std::string>& arguments) {
  const auto disk = std::make_shared<FaultyDisk>();
  obey(*disk, arguments.at(2));
  // The server waits for these in one place, which works only if no thread takes them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([disk] {
    for (std::string order; std::getline(std::cin, order);) {
      obey(*disk, order);
      std::cout << "obeyed" << std::endl;
    }
  }).detach();
  ServeOptions options{.data = arguments.at(1), .port = "0", .access = {disk}};
  for (const auto& argument : std::span(arguments).subspan(3)) {
    if (argument == "--next-version") {
      options.versions_ahead = 1;
      continue;
    }
    if (argument == "--other-icu") {
      play_other_icu();
      continue;
    }
    auto& into = argument.starts_with("--etcd=")   ? options.etcd
                 : argument.starts_with("--node=") ? options.node
                                                   : options.settings.emplace_back();
    into = argument.starts_with("--") ? argument.substr(argument.find('=') + 1) : argument;
  }
  const int status = serve(options);
  // Exit handlers would wait for the thread that is reading.
  std::_Exit(status);
}

int run(const std::vector<std::string>& arguments) {
  const auto& command = arguments.at(0);
  if (command == kSandboxArgument) return run_sandbox_child();
  if (command == "serve") return serve_on_faulty_disk(arguments);
  const DataFolder folder(arguments.at(1));
  Engine engine(folder.store(), kRecordLifetime, {.read_only = command != "damage"});
  if (command == "damage") {
    damage(engine, arguments.at(2));
  } else {
    for (const auto& [kind, count] : count_record_kinds(engine)) std::cout << kind << ' ' << count << '\n';
  }
  return 0;
}

}  // namespace
}  // namespace sectional

int main(int argc, char** argv) {
  return sectional::run({argv + 1, argv + argc});
}
