#pragma once

#include <memory>

#include "query/index/reducer.hpp"
#include "query/js/sandbox.hpp"

namespace sectional {

/// The reducer of `ViewRow`s that a view's `reduce` member names: a built-in one if the script's source starts with
/// an underscore, and otherwise the script. Throws `invalid_design_doc` for an unknown built-in.
std::unique_ptr<const Reducer> make_reducer(Script script, Sandbox& sandbox, const Settings& settings);

/// Whether `source` names a built-in reducer, known or not.
bool is_builtin_reducer(std::string_view source);

/// Whether a result of `Reducer::finish` is the `{"error", "reason"}` of a script that broke `reduce_limit`. CouchDB
/// puts those two members in the row, in place of `value`.
bool is_reduce_overflow(std::string_view finished);

}  // namespace sectional
