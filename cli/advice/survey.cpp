#include "cli/advice/survey.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "base/timestamp.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostSpellings = 10 * Survey::kMostFields;

std::optional<double> time_of(JsonView value) {
  if (value.is_number()) return value.as_double();
  if (!value.is_string()) return std::nullopt;
  const auto text = value.as_string();
  if (const auto number = parse_integer<std::int64_t>(text)) return static_cast<double>(*number);
  return parse_timestamp(text);
}

}  // namespace

Survey::Survey(const std::vector<std::string>& keys, const std::optional<std::string>& time) : time_(time) {
  for (const auto& key : keys) {
    if (std::ranges::count(candidates_, key, &Candidate::name) != 0) continue;
    named_keys_.emplace_back(key, "--key");
    candidates_.push_back({key});
  }
}

void Survey::add(Line line, JsonView record) {
  ++records_;
  keys_.clear();
  time_value_ = time_ ? time_->in(record) : JsonView();
  if (named_keys_.empty()) add_fields(record);
  for (std::size_t i = 0; i < named_keys_.size(); ++i) {
    const auto& fields = named_keys_[i].fields();
    if (const auto key = named_keys_[i].key_of(record)) {
      count(i, *key, fields.size() == 1 ? fields.front().in(record) : JsonView(), record);
    }
  }
  if (time_value_ && !time_value_.is_null()) remember_if_recent(line, time_value_);
}

void Survey::add_fields(JsonView record) {
  auto add_field = [&](const std::string& name, JsonView value) {
    const auto index = candidate_named(name);
    if (!index || std::exchange(last_seen_[*index], records_) == records_) return;
    if (const auto key = id_text(value)) count(*index, *key, value, record);
  };
  std::string path;
  for_each_field(record, path, add_field);
}

std::optional<std::size_t> Survey::candidate_named(const std::string& name) {
  // Names that fold to the same count as one field, until a record has both.
  const auto is_free = [&](std::size_t index) { return last_seen_[index] != records_; };
  if (const auto known = by_spelling_.find(name); known != by_spelling_.end()) {
    if (is_free(known->second) || candidates_[known->second].name == name) return known->second;
  }
  auto folded = fold_name(name);
  auto index = candidates_.size();
  if (const auto alike = by_folded_name_.find(folded); alike != by_folded_name_.end() && is_free(alike->second)) {
    index = alike->second;
  } else if (index == kMostFields) {
    left_fields_out_ = true;
    return std::nullopt;
  } else {
    candidates_.push_back({name});
    last_seen_.push_back(0);
    by_folded_name_.try_emplace(std::move(folded), index);
  }
  if (by_spelling_.size() < kMostSpellings) by_spelling_[name] = index;
  return index;
}

void Survey::count(std::size_t index, const std::string& key, JsonView value, JsonView record) {
  auto& candidate = candidates_[index];
  const auto hash = hash_key(key);
  candidate.counts.add(hash, key, record.text().size());
  if (value.is_number()) ++candidate.numbers;
  if (value.is_number() && key.find('.') != std::string::npos) ++candidate.fractions;
  if ((value && value.text().data() == time_value_.text().data()) || parse_timestamp(key)) ++candidate.times;
  if (key.starts_with('_') || key.find(':') != std::string::npos) ++candidate.illegal;
  if (time_) keys_.push_back({index, hash, std::string(key_label(key))});
}

void Survey::remember_if_recent(Line line, JsonView time) {
  const auto seconds = time_of(time);
  if (!seconds) {
    if (!first_bad_time_) first_bad_time_ = {line, excerpt(time.text(), 60)};
    return;
  }
  const std::pair order(*seconds, static_cast<std::uint64_t>(hash_key(std::to_string(records_))));
  if (recent_.size() < kRecentRecords) {
    recent_.emplace_back();
  } else if (order > recent_.front().order) {
    std::ranges::pop_heap(recent_, std::greater(), &Recent::order);
  } else {
    return;
  }
  recent_.back().order = order;
  recent_.back().keys.swap(keys_);
  std::ranges::push_heap(recent_, std::greater(), &Recent::order);
}

KeyShape Survey::shape(std::size_t candidate) const {
  auto shape = candidates_[candidate].counts.shape();
  HeaviestKey hottest;
  for (const auto& record : recent_) {
    const auto key = std::ranges::find(record.keys, candidate, &Key::candidate);
    if (key == record.keys.end()) continue;
    ++shape.recent_requests;
    hottest.add(key->hash, key->label, 1);
  }
  shape.most_requests = hottest.share();
  return shape;
}

}  // namespace sectional
