#include "base/budget.hpp"

#include "base/error.hpp"

namespace sectional {

void Budget::check_flags() const {
  if (stopped_ != nullptr && *stopped_) throw Error::stopped();
  if (cancelled_ != nullptr && *cancelled_) {
    throw Error::unavailable("The work was stopped, because its client has left or the server is stopping.");
  }
}

void Budget::check() {
  if (!may_block_ && spent_ >= kBriefUnits) throw WouldBlock{};
  if (Clock::now() >= deadline_) throw Error::timeout();
  check_flags();
  if (asker_ != nullptr) asker_->check_flags();
  if (pacer_ != nullptr && spent_ >= next_check_) pacer_->pace();
  next_check_ = spent_ + kUnitsBetweenChecks;
}

}  // namespace sectional
