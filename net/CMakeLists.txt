sectional_library(net)
find_package(CURL 7.87 REQUIRED)
set_source_files_properties(http_client.cpp PROPERTIES COMPILE_DEFINITIONS SECTIONAL_VERSION="${PROJECT_VERSION}")
target_link_libraries(sectional_net PUBLIC sectional_model PRIVATE CURL::libcurl OpenSSL::SSL Threads::Threads)
