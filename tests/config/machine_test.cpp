#include "config/machine.hpp"

#include <catch2/catch.hpp>
#include <sched.h>

#include <fstream>
#include <map>
#include <thread>

#include "base/crypto/crypto.hpp"

namespace sectional {
namespace {

/// The cores and the memory of a machine with these files.
std::pair<unsigned, std::uint64_t> limits_with(const std::map<std::string, std::string>& files) {
  const auto root = std::filesystem::temp_directory_path() / ("sectional-" + random_uuid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const std::pair limits(usable_cores(root), usable_memory(root));
  std::filesystem::remove_all(root);
  return limits;
}

TEST_CASE("the tightest limit of a process's control groups counts") {
  const std::pair<unsigned, std::uint64_t> small(1, 1000);
  CHECK(limits_with({{"sys/fs/cgroup/memory.max", "1000"}, {"sys/fs/cgroup/cpu.max", "50000 100000"}}) == small);
  CHECK(limits_with({{"proc/self/cgroup", "1:name=systemd:/\n0::/system.slice/a.service"},
                     {"sys/fs/cgroup/system.slice/memory.max", "1000"},
                     {"sys/fs/cgroup/system.slice/a.service/memory.max", "2000"},
                     {"sys/fs/cgroup/system.slice/a.service/cpu.max", "100000 100000"}}) == small);
  CHECK(limits_with({{"sys/fs/cgroup/memory/memory.limit_in_bytes", "1000"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}) == small);
}

TEST_CASE("a control group without limits leaves the whole machine") {
  const auto whole = limits_with({});
  CHECK(limits_with({{"sys/fs/cgroup/memory.max", "max"},
                     {"sys/fs/cgroup/cpu.max", "max 100000"},
                     {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}) == whole);
}

TEST_CASE("a thread that is bound to one core has one") {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(usable_cores() == 1);
  }).join();
}

}  // namespace
}  // namespace sectional
