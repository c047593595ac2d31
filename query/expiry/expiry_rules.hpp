#pragma once

#include <memory>

#include "base/time_source.hpp"
#include "query/index/definition.hpp"
#include "query/mango/selector/field_set.hpp"
#include "query/mango/selector/selector.hpp"

namespace sectional {

/// The time that a document's value spells: a date or a time as in RFC 3339, Unix seconds from 10^9 to 10^11, or
/// milliseconds from 10^12 to 10^14. Nothing for any other value.
std::optional<WallTime> time_in(JsonView value);
/// The same in milliseconds since 1970, with any fraction.
std::optional<double> milliseconds_in(JsonView value);

/// A row of the expiry index: a document that is due at some time.
///
///     key:   fixed64(due), then the document's id
///     value: the varint sequence of the change from which that time was computed
struct ExpiryRow {
  WallTime due;
  std::string_view id;
  Sequence sequence = 0;

  /// The result points into `key`.
  static ExpiryRow decode(std::string_view key, std::string_view value);
  IndexRow encode() const;
};

/// A database's expiry rules. They define an index of `ExpiryRow`s on each shard.
class ExpiryRules final : public IndexDefinition {
 public:
  static constexpr std::size_t kMostRules = 10;
  static constexpr std::size_t kMostBytes = 16 * 1024;

  /// `rules` is the JSON array. Throws a 400 or a 413 that names the fault.
  explicit ExpiryRules(JsonView rules);

  /// When a live document is due, by the earliest rule that matches it. Nothing if it never expires.
  std::optional<WallTime> due_time(const Document& document) const;

  std::vector<std::vector<IndexRow>> rows_of(std::span<const Document> documents) const override;

 private:
  struct Rule {
    mango::FieldId field;
    std::chrono::seconds after;
    std::optional<mango::Selector> selector;
  };

  Rule parse_rule(JsonView json);

  mango::FieldSet fields_;
  std::vector<Rule> rules_;
  /// Whether a rule may read the special members, such as `_id`, which a stored body lacks.
  bool needs_whole_document_ = false;
};

}  // namespace sectional
