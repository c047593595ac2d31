#pragma once

#include "base/json/misspelled_members.hpp"

namespace sectional::search {

/// Throws `bad_request` for a likely misspelled member in an analyzer's description, or in those that `perfield` nests.
/// `Analyzers` itself ignores unknown members, since stored design documents must load.
inline void refuse_misspelled_analyzer(JsonView description) {
  refuse_misspelled_members("member", description, {"name", "stopwords", "default", "fields"});
  refuse_misspelled_members("member", description["default"], {"name", "stopwords"});
  for (const auto& field : description["fields"].members()) {
    refuse_misspelled_members("member", field.value, {"name", "stopwords"});
  }
}

}  // namespace sectional::search
