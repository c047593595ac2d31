#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/advice/key_counts.hpp"
#include "cli/records/fields.hpp"
#include "cli/records/input_file.hpp"

namespace sectional {

/// What a file shows of one possible partition key.
struct Candidate {
  std::string name;
  KeyCounts counts;
  /// Of its values, how many are numbers, numbers with a fraction, points in time, and illegal as a partition key.
  std::uint64_t numbers = 0;
  std::uint64_t fractions = 0;
  std::uint64_t times = 0;
  std::uint64_t illegal = 0;
};

/// Gathers the shape of candidate keys from a stream of records. Its memory does not grow with the number of records.
class Survey {
 public:
  static constexpr std::size_t kMostFields = 200;
  static constexpr std::size_t kRecentRecords = 1000;

  /// A value of the time field that cannot be read as a time.
  struct BadTime {
    Line line;
    std::string value;
  };

  /// With no `keys`, each field is a candidate. With `time`, the newest records stand in for recent requests.
  Survey(const std::vector<std::string>& keys, const std::optional<std::string>& time);

  void add(Line line, JsonView record);

  std::uint64_t records() const { return records_; }
  const std::vector<Candidate>& candidates() const { return candidates_; }
  /// The shape of the partitions that the candidate with this index in `candidates()` makes.
  KeyShape shape(std::size_t candidate) const;
  /// Whether the records had more than `kMostFields` fields, so that the later ones were ignored.
  bool left_fields_out() const { return left_fields_out_; }
  /// How many records stand in for recent requests.
  std::size_t recent_records() const { return recent_.size(); }
  const std::optional<BadTime>& first_bad_time() const { return first_bad_time_; }

 private:
  struct Key {
    std::size_t candidate;
    KeyHash hash;
    std::string label;
  };
  struct Recent {
    /// The time, then a hash of the record's number, so that ties are sampled evenly however the file is sorted.
    std::pair<double, std::uint64_t> order;
    std::vector<Key> keys;
  };

  void add_fields(JsonView record);
  std::optional<std::size_t> candidate_named(const std::string& name);
  void count(std::size_t index, const std::string& key, JsonView value, JsonView record);
  void remember_if_recent(Line line, JsonView time);

  std::vector<KeyFields> named_keys_;
  std::optional<FieldName> time_;
  std::vector<Candidate> candidates_;
  /// For each candidate, the number of the last record that had it.
  std::vector<std::uint64_t> last_seen_;
  std::unordered_map<std::string, std::size_t> by_spelling_;
  std::unordered_map<std::string, std::size_t> by_folded_name_;
  bool left_fields_out_ = false;
  std::uint64_t records_ = 0;
  /// The keys and the time of the record that is being added.
  std::vector<Key> keys_;
  JsonView time_value_;
  /// The newest records, as a heap with the oldest of them on top.
  std::vector<Recent> recent_;
  std::optional<BadTime> first_bad_time_;
};

}  // namespace sectional
