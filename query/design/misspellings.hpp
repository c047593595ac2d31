#pragma once

#include "query/design/design_document.hpp"

namespace sectional {

/// Throws `bad_request` for a member of a design document that looks like a misspelling of one that the server reads.
/// Call it for new edits only: a stored or replicated design document must load whatever else it holds.
void refuse_misspellings(const DesignDocument& design);

}  // namespace sectional
