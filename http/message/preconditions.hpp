#pragma once

#include <initializer_list>
#include <string_view>

#include "base/error.hpp"
#include "http/message/message.hpp"

// Conditional requests, as in RFC 9110. A `tag` is an entity tag without its quotes. Nothing here has a date of
// modification, so `If-Modified-Since` and `If-Unmodified-Since` are ignored, and a date in `If-Range` never matches.

namespace sectional {

/// Whether `If-Match` is `*`, or lists this tag as a strong one.
bool is_listed_in_if_match(const RequestHead& head, std::string_view tag);

/// Whether `If-None-Match` is `*`, or lists this tag as a strong or a weak one.
bool is_listed_in_if_none_match(const RequestHead& head, std::string_view tag);

/// Throws `precondition_failed` if there is an `If-Match` that lists none of the current tags.
void check_if_match(const RequestHead& head, std::initializer_list<std::string_view> tags);

/// Whether `Range` applies: there is no `If-Range`, or it is exactly this tag.
bool passes_if_range(const RequestHead& head, std::string_view tag);

/// The 412 for a header whose condition is false.
Error precondition_failed(std::string_view header);

}  // namespace sectional
