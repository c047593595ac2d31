#include "storage/catalog/timeline.hpp"

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"

namespace sectional {

Run Run::from(Sequence first) {
  return {first, RunId{ByteReader(random_bytes(sizeof(RunId))).fixed64() | 1}};
}

void start_run(Timeline& timeline, Run run) {
  std::erase_if(timeline, [&](const Run& other) { return other.first >= run.first; });
  timeline.push_back(run);
}

}  // namespace sectional
