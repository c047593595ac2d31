#include "server/routing/split_write.hpp"

#include <algorithm>
#include <map>

namespace sectional {
namespace {

/// The results of the whole request. Each shard fills in its own from its thread.
struct Results {
  std::vector<EditResult> all;
  WriteCallback done;
  std::atomic<std::size_t> shards_left;
};

struct Part {
  WriteRequest request;
  /// The position of each of these edits in the whole request.
  std::vector<std::size_t> places;
};

}  // namespace

void split_write(WriteRequest request, bool partitioned, const std::function<std::size_t(std::uint32_t)>& shard_of,
                 const std::function<void(std::size_t, WriteRequest, WriteCallback)>& send, WriteCallback done) {
  const auto& owner = request.local_owner;
  const auto number_of = [&](const Edit& edit) {
    return shard_of(routing_hash(routing_key(owner ? owner->text() : edit.id, partitioned)));
  };
  if (request.edits.empty()) return done({});
  if (request.edits.size() == 1) {
    const auto number = number_of(request.edits.front());
    return send(number, std::move(request), std::move(done));
  }
  auto edits = std::exchange(request.edits, {});
  std::map<std::size_t, Part> parts;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    auto& part = parts.try_emplace(number_of(edits[i]), request).first->second;
    part.request.edits.push_back(std::move(edits[i]));
    part.places.push_back(i);
  }
  const auto results = std::make_shared<Results>(std::vector<EditResult>(edits.size()), std::move(done), parts.size());
  for (auto& [number, part] : parts) {
    send(number, std::move(part.request), [results, places = std::move(part.places)](std::vector<EditResult> some) {
      for (std::size_t i = 0; i < places.size(); ++i) results->all[places[i]] = std::move(some[i]);
      if (--results->shards_left == 0) results->done(std::move(results->all));
    });
  }
}

}  // namespace sectional
