sectional_library(server)
find_package(CURL 7.87 REQUIRED)
set_source_files_properties(replicator/http_client.cpp PROPERTIES COMPILE_DEFINITIONS SECTIONAL_VERSION="${PROJECT_VERSION}")
target_link_libraries(sectional_server PUBLIC sectional_query PRIVATE CURL::libcurl OpenSSL::Crypto spdlog::spdlog Threads::Threads)
