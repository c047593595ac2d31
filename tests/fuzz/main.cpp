// fuzz                                              lists the targets
// fuzz --target=NAME [--seeds=FOLDER] [ARGUMENT...]  writes the seeds, and runs libFuzzer with the other arguments

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include "base/error.hpp"
#include "tests/fuzz/target.hpp"

namespace sectional::fuzz {
namespace {

/// libFuzzer's entry points take no context.
void (*run_chosen)(std::string_view) = nullptr;

std::string_view option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return {};
}

void write_seeds(const FuzzTarget& target, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (std::size_t i = 0; i < target.seeds.size(); ++i) {
    // A seed that is refused has fallen behind its format, and would lead nowhere.
    reread([&] { target.run(target.seeds[i]); });
    std::ofstream(folder / ("seed-" + std::to_string(i)), std::ios::binary) << target.seeds[i];
  }
}

void choose(std::span<char*> arguments) {
  const auto name = option(arguments, "--target=");
  for (const auto& targets : {request_targets(), query_targets(), stored_targets(), file_targets()}) {
    for (const auto& target : targets) {
      if (name.empty()) std::cout << target.name << std::endl;
      if (target.name != name) continue;
      run_chosen = target.run;
      if (const auto folder = option(arguments, "--seeds="); !folder.empty()) write_seeds(target, folder);
      return;
    }
  }
  if (!name.empty()) std::cerr << "There is no target " << name << ".\n";
  std::_Exit(name.empty() ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace
}  // namespace sectional::fuzz

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  sectional::fuzz::choose({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    sectional::fuzz::run_chosen({reinterpret_cast<const char*>(data), size});
  } catch (const sectional::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
