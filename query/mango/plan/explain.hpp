#pragma once

#include <string_view>

#include "base/json/json_writer.hpp"
#include "query/design/design_set.hpp"
#include "query/mango/parse/find_request.hpp"
#include "query/row_stream.hpp"

namespace sectional::mango {

/// Writes the answer to `_explain`: the plan that `find` would run, and why each other index lost. It reads no data.
void explain(JsonWriter& json, std::string_view database, const FindRequest& request, const DesignSet& designs,
             RowSource& source, Budget& budget);

}  // namespace sectional::mango
