sectional_library(server)
sectional_precompile(sectional_server <spdlog/spdlog.h>)
target_link_libraries(sectional_server PUBLIC sectional_query sectional_cluster PRIVATE OpenSSL::Crypto spdlog::spdlog Threads::Threads)
