#include "server/reshard/job.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/json/json_writer.hpp"

namespace sectional {
namespace {

using namespace std::string_view_literals;

constexpr std::array kStateNames{"new"sv, "running"sv, "stopped"sv, "completed"sv, "failed"sv};
constexpr std::array kStepNames{"new"sv, "initial_copy"sv, "build_indices"sv, "topoff"sv, "completed"sv};
constexpr std::size_t kMostEvents = 20;

template <class Enum, class Names>
Enum named(const Names& names, JsonView name) {
  const auto found = std::ranges::find(names, name.as_string());
  if (found == names.end()) throw Error::corrupt("A saved job has an unknown state.");
  return static_cast<Enum>(found - names.begin());
}

void record(std::vector<JobEvent>& history, const TimeSource& time, std::string_view type, std::string detail) {
  // The first event stays, since it tells when the job was made.
  if (history.size() == kMostEvents) history.erase(history.begin() + 1);
  history.push_back({time.seconds_since_1970(), std::string(type), std::move(detail)});
}

}  // namespace

std::string_view state_name(ReshardState state) {
  return kStateNames.at(static_cast<std::size_t>(state));
}

std::string_view step_name(ReshardStep step) {
  return kStepNames.at(static_cast<std::size_t>(step));
}

std::vector<HashRange> ReshardJob::targets() const {
  if (count > 0) return even_ranges(count);
  const auto middle = source.first + (source.last - source.first) / 2;
  return {{source.first, middle}, {middle + 1, source.last}};
}

std::uint64_t ReshardJob::percent_done() const {
  constexpr std::array<std::uint64_t, kStepNames.size()> kAtStart{0, 0, 80, 95, 100};
  if (step == ReshardStep::copying) return 80 * documents_copied / std::max<std::uint64_t>(documents, 1);
  return kAtStart.at(static_cast<std::size_t>(step));
}

void ReshardJob::enter(ReshardState next, const TimeSource& time, std::string why) {
  state = next;
  if (next != ReshardState::failed)
    step = next == ReshardState::completed ? ReshardStep::completed : ReshardStep::waiting;
  reason = why;
  if (next == ReshardState::running) documents_copied = 0;
  record(history, time, state_name(next), std::move(why));
}

void ReshardJob::enter(ReshardStep next, const TimeSource& time) {
  step = next;
  record(history, time, step_name(next), {});
}

std::string ReshardJob::saved() const {
  std::string form;
  JsonWriter json(form);
  json.begin_object().member("db", database).member("uuid", uuid).member("created", created);
  json.member("source", source.text()).member("count", count).member("node", node);
  json.member("documents_copied", documents_copied).member("documents", documents);
  json.member("state", state_name(state)).member("step", step_name(step)).member("reason", reason);
  json.key("history").begin_array();
  for (const auto& event : history)
    json.begin_array().value(event.time).value(event.type).value(event.detail).end_array();
  json.end_array().end_object();
  return form;
}

ReshardJob ReshardJob::load(std::string id, std::string_view saved) {
  const JsonView json(saved);
  ReshardJob job{std::move(id),
                 json["db"].as_string(),
                 json["uuid"].as_string(),
                 json["created"].as_integer().value(),
                 HashRange::parse(json["source"].as_string()).value(),
                 static_cast<std::uint32_t>(json["count"].as_integer().value()),
                 json["node"] ? json["node"].as_string() : "",
                 named<ReshardState>(kStateNames, json["state"]),
                 named<ReshardStep>(kStepNames, json["step"]),
                 json["reason"].as_string()};
  job.documents_copied = static_cast<std::uint64_t>(json["documents_copied"].as_integer().value_or(0));
  job.documents = static_cast<std::uint64_t>(json["documents"].as_integer().value_or(0));
  for (const auto event : json["history"].elements()) {
    job.history.push_back({event.at(0).as_integer().value(), event.at(1).as_string(), event.at(2).as_string()});
  }
  return job;
}

}  // namespace sectional
