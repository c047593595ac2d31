#pragma once

#include "http/request/request.hpp"
#include "server/catalog/sequence_token.hpp"

namespace sectional {

/// The form of the sequence tokens shown to the caller: masked if the caller's rights cover only a partition.
inline TokenForm token_form_for(const Request& request) {
  return request.author.partition_member ? TokenForm::masked : TokenForm::plain;
}

}  // namespace sectional
