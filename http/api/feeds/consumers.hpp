#pragma once

#include "http/api/feeds/live_feed.hpp"
#include "server/feeds/slice.hpp"

namespace sectional {

/// Records that a feed's consumer has read up to `since`, which is unset for `since=now`. A feed that goes on after it
/// has sent rows has no later request to say so, and `feed` is set to record its progress once a second.
Task<void> follow_consumer(Request& request, std::string name, Slice slice, std::optional<Sequence> since,
                           FeedOptions& feed);

}  // namespace sectional
