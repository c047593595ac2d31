#include "storage/rocksdb/write_pacer.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

namespace sectional {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr auto kBacklogCheckInterval = 100ms;
constexpr Seconds kAveragedOver = 8s;
/// About what a worker takes to write a byte, so that a pressure of one half halves its rate.
constexpr Seconds kDelayAByte = 50ns;
constexpr double kMostPressure = 0.9;
constexpr double kLeastPressure = 0.01;

struct Band {
  double free;
  double most;
  double share(double value) const { return std::clamp((value - free) / (most - free), 0.0, 1.0); }
};
constexpr Band kBytesToCompact{256e6, 2048e6};
constexpr Band kLevelZeroFiles{8, 36};

double backlog(rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families) {
  std::uint64_t bytes = 0;
  db.GetAggregatedIntProperty(rocksdb::DB::Properties::kEstimatePendingCompactionBytes, &bytes);
  auto worst = kBytesToCompact.share(static_cast<double>(bytes));
  for (auto* family : families) {
    std::string files = "0";
    db.GetProperty(family, rocksdb::DB::Properties::kNumFilesAtLevelPrefix + "0", &files);
    worst = std::max(worst, kLevelZeroFiles.share(std::stod(files)));
  }
  return worst;
}

}  // namespace

void WritePacer::wait_for_turn(rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families,
                               std::size_t bytes) {
  const auto now = Clock::now();
  if (auto last = last_look_.load();
      now - last >= kBacklogCheckInterval && last_look_.compare_exchange_strong(last, now)) {
    pressure_ = std::lerp(backlog(db, families), pressure_.load(), std::exp((last - now) / kAveragedOver));
  }
  const auto pressure = std::min(pressure_.load(), kMostPressure);
  if (pressure < kLeastPressure) return;
  std::this_thread::sleep_for(kDelayAByte * static_cast<double>(bytes) * pressure / (1 - pressure));
}

}  // namespace sectional
