#include "query/mango/selector/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional::mango {
namespace {

constexpr std::uint64_t kStepsPerBudgetUnit = 32;
constexpr std::uint64_t kBriefSteps = 32'000;
constexpr std::uint64_t kMaxSteps = 10'000'000;
/// A long subject earns more steps, so that a pattern which reads it once always finishes.
constexpr std::uint64_t kStepsPerSubjectByte = 8;
constexpr std::uint32_t kMaxHeapKibibytes = 32 * 1024;

/// Counts and limits a search's steps, in a callout before each item of the pattern. PCRE2's own match limit is not
/// enough: it starts over at each position in the subject, so it bounds nothing on a long subject.
struct Meter {
  std::uint64_t allowed;
  std::uint64_t steps = 0;
  std::size_t position = 0;

  static int on_callout(pcre2_callout_block* block, void* data) {
    auto& meter = *static_cast<Meter*>(data);
    const auto [low, high] = std::minmax(meter.position, block->current_position);
    meter.steps += 1 + (high - low) / 16;
    meter.position = block->current_position;
    return meter.steps > meter.allowed ? PCRE2_ERROR_MATCHLIMIT : 0;
  }
};

PCRE2_SPTR code_units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.data());
}

std::string message_of(int error) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

}  // namespace

Regex::Regex(std::string pattern) : pattern_(std::move(pattern)) {
  int error = 0;
  std::size_t offset = 0;
  code_.reset(pcre2_compile(code_units(pattern_), pattern_.size(), PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C, &error,
                            &offset, nullptr),
              pcre2_code_free);
  if (!code_) {
    throw Error::invalid("bad_arg",
                         "Bad argument for operator $regex: " + excerpt(pattern_) + " (" + message_of(error) + ")");
  }
}

bool Regex::search(std::string_view subject, Budget& budget) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(pcre2_match_data_create(1, nullptr),
                                                                                 pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> context(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!data || !context) throw std::bad_alloc();

  Meter meter{budget.may_block() ? kMaxSteps + kStepsPerSubjectByte * subject.size() : kBriefSteps};
  pcre2_set_callout(context.get(), Meter::on_callout, &meter);
  pcre2_set_heap_limit(context.get(), kMaxHeapKibibytes);
  const int result = pcre2_match(code_.get(), code_units(subject), subject.size(), 0, 0, data.get(), context.get());
  budget.spend(1 + meter.steps / kStepsPerBudgetUnit);
  if (result >= PCRE2_ERROR_NOMATCH) return result != PCRE2_ERROR_NOMATCH;

  budget.require_blocking();
  throw Error::invalid("regex_too_complex", "The regular expression " + excerpt(pattern_) +
                                                " is too costly to match: " + message_of(result) + ".");
}

std::string_view Regex::literal_prefix() const {
  std::string_view rest = pattern_;
  if (!rest.starts_with('^') || rest.find('|') != std::string_view::npos) return {};
  rest.remove_prefix(1);
  const auto is_literal = [](char next) {
    return next >= ' ' && next <= '~' && std::string_view("\\^$.[]()?*+{}").find(next) == std::string_view::npos;
  };
  const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_literal) - rest.begin());
  // What follows may make the last character optional, even from behind a comment or an `\E`.
  const bool last_is_certain =
      length == rest.size() || rest[length] == '.' || rest[length] == '[' || rest[length] == '$';
  return rest.substr(0, last_is_certain || length == 0 ? length : length - 1);
}

}  // namespace sectional::mango
