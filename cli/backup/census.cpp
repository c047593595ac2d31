#include "cli/backup/census.hpp"

#include <algorithm>

namespace sectional {

Census::Census(const backups::Archive& archive, const Moment& moment) {
  std::vector<std::uint32_t> hashes;
  read_moment(archive, moment, "Checking", [&](const Mutation& mutation) {
    has_revisions_ = has_revisions_ || std::holds_alternative<RevisionMutation>(mutation);
    std::visit(
        [&](const auto& which) {
          if constexpr (requires { which.id; }) hashes.push_back(routing_hash(which.id));
        },
        mutation);
  });
  std::ranges::sort(hashes);
  for (auto hash = hashes.begin(); (hash = std::adjacent_find(hash, hashes.end())) != hashes.end();
       hash = std::upper_bound(hash, hashes.end(), *hash))
    repeated_.push_back(*hash);
}

bool Census::is_whole_document(const Mutation& mutation) const {
  const auto* revision = std::get_if<RevisionMutation>(&mutation);
  return revision != nullptr && revision->blobs.empty() && !is_design_id(revision->id) &&
         !std::ranges::binary_search(repeated_, routing_hash(revision->id));
}

}  // namespace sectional
