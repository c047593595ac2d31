#pragma once

#include <memory>

#include "base/json/json_view.hpp"
#include "query/index/definition.hpp"
#include "query/js/sandbox.hpp"

namespace sectional::search {

/// The `FieldIndex` that a member of a design document's `indexes` defines. `script` is the member's `index` function,
/// and the sandbox must outlive the result. Throws `invalid_design_doc`.
std::shared_ptr<IndexDefinition> parse_search_index(Script script, JsonView index_member, bool partitioned,
                                                    Sandbox& sandbox);

/// The same for a member of `nouveau`, whose function declares the type of each field.
std::shared_ptr<IndexDefinition> parse_nouveau_index(Script script, JsonView index_member, bool partitioned,
                                                     Sandbox& sandbox);

}  // namespace sectional::search
