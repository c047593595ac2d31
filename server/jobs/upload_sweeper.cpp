#include "server/jobs/upload_sweeper.hpp"

#include <spdlog/spdlog.h>

#include "cluster/directory/lease.hpp"
#include "server/catalog/catalog.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/routed_writes.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kLookInterval{2};
constexpr std::chrono::hours kLongestRest{1};

}  // namespace

UploadSweeper::UploadSweeper(const cluster::Context& context, const Catalog& catalog, JobRunner& runner)
    : context_(context), catalog_(catalog), runner_(runner) {
  const auto look = [this](const std::stop_token& stop) {
    auto members = context_.directory.roster()->sessions;
    if (!context_.lease.is_valid() || (members == swept_among_ && context_.time.now() < due_at_)) return kLookInterval;
    try {
      sweep(stop);
      swept_among_ = std::move(members);
      due_at_ = context_.time.now() + kLongestRest;
    } catch (const std::exception& error) {
      spdlog::debug("cannot erase abandoned uploads yet: {}", error.what());
    }
    return kLookInterval;
  };
  runner.add(sweeps_, look, {kLookInterval, false});
}

void UploadSweeper::sweep(const std::stop_token& stop) const {
  for (const auto& database : catalog_.list()) {
    for (const auto routes = database->shared()->routes(); const auto& [number, replica] : routes->replicas) {
      if (stop.stop_requested()) return;
      auto budget = Budget::unlimited();
      Reader reader(context_.engine, budget);
      const auto data = replica->data();
      for (const auto& [name, uploader] : BlobStore(reader, data->store().id()).uploaders()) {
        // The roster is read after the upload, so it has the uploader if that has only just enrolled.
        const auto is_uploader = [&](const auto& member) {
          return static_cast<std::uint64_t>(member.second) == uploader;
        };
        if (std::ranges::any_of(context_.directory.roster()->sessions, is_uploader)) continue;
        apply_and_wait(database->shared(), cluster::ShardSelection::of(hash_in_blob_name(name)),
                       cluster::WriteKind::mutations, {AbandonUpload{name}});
      }
    }
  }
}

}  // namespace sectional
