sectional_library(server)
target_link_libraries(sectional_server PUBLIC sectional_query sectional_cluster PRIVATE OpenSSL::Crypto spdlog::spdlog Threads::Threads)
