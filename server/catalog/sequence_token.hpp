#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/catalog/timeline.hpp"

namespace sectional {

enum class TokenForm {
  plain,
  /// For a partition's member, to whom the gaps between sequences would show how often other partitions are written.
  masked,
};

/// Writes and reads one database's sequences as clients hold them: a number, a dash, and bytes in Base64.
///
///     form           number       bytes
///     plain, run 0   sequence     1, the first four bytes of the database's uuid, the varint sequence
///     plain          sequence     2, the same, the run's id as a fixed64
///     masked         0, or 1      3, the sequence and the run's id as fixed64s, encrypted with a hash of the uuid
///
/// It is immutable.
class SequenceTokens {
 public:
  explicit SequenceTokens(std::string_view database_uuid, Timeline timeline = {});

  std::string token(Sequence sequence, TokenForm form = TokenForm::plain) const;

  /// The sequence through which the holder of a token has seen every change. That is less than the token's own if the
  /// database has been rolled back since. It is 0 for `0`, and for a token of another database, such as a deleted one
  /// of the same name, or one that CouchDB gave out. Throws `bad_request` for any other text.
  Sequence parse(std::string_view token) const;
  /// The same for a token that this database has given out. Nothing for any other text.
  std::optional<Sequence> parse_own(std::string_view token) const;

 private:
  /// Whose token a text is, and the sequence that `parse` returns for it.
  struct Reading {
    enum class Kind { malformed, foreign, own };
    Kind kind = Kind::malformed;
    Sequence sequence = 0;
  };

  Reading read(std::string_view token) const;
  Timeline::const_iterator run_after(Sequence sequence) const;
  Reading shared_with(RunId run, Sequence sequence) const;

  std::string tag_;
  std::string key_;
  /// It starts with run 0.
  Timeline timeline_;
};

}  // namespace sectional
