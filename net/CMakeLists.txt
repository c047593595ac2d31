sectional_library(net)
find_package(CURL 7.87 REQUIRED)
target_compile_definitions(sectional_net PRIVATE SECTIONAL_VERSION="${PROJECT_VERSION}")
target_link_libraries(sectional_net PUBLIC sectional_model PRIVATE CURL::libcurl OpenSSL::SSL Threads::Threads)
