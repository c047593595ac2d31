sectional_library(server)
sectional_precompile(sectional_server <spdlog/spdlog.h>)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
target_link_libraries(sectional_server PUBLIC sectional_query sectional_cluster PRIVATE nlohmann_json::nlohmann_json PkgConfig::ZSTD OpenSSL::Crypto spdlog::spdlog Threads::Threads)
