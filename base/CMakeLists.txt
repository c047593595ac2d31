sectional_library(base)
sectional_precompile(sectional_base)
target_link_libraries(sectional_base PRIVATE
  ICU::uc OpenSSL::Crypto simdjson::simdjson nlohmann_json::nlohmann_json Threads::Threads)
