#pragma once

#include "http/request/request.hpp"
#include "server/catalog/sequence_token.hpp"

namespace sectional {

/// The form in which a request's caller is shown sequences.
inline TokenForm token_form_for(const Request& request) {
  return request.author.partition_member ? TokenForm::masked : TokenForm::plain;
}

}  // namespace sectional
