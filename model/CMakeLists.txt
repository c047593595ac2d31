sectional_library(model)
find_library(MURMURHASH murmurhash REQUIRED)
target_link_libraries(sectional_model PRIVATE
  ICU::uc ICU::i18n OpenSSL::Crypto simdjson::simdjson nlohmann_json::nlohmann_json ${MURMURHASH})
