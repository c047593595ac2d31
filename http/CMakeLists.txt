sectional_library(http)
sectional_precompile(sectional_http <spdlog/spdlog.h>)
sectional_embed(sectional_http dashboard_files dashboard/assets)
sectional_embed(sectional_http openapi_files openapi/parts)
find_package(Boost 1.81 REQUIRED COMPONENTS url)
find_package(ZLIB REQUIRED)
find_library(ISAL isal REQUIRED)
find_library(PROMETHEUS prometheus-cpp-core REQUIRED)
target_compile_definitions(sectional_http PRIVATE SECTIONAL_VERSION="${PROJECT_VERSION}")
target_link_libraries(sectional_http PUBLIC sectional_server
                      PRIVATE Boost::url OpenSSL::SSL ZLIB::ZLIB spdlog::spdlog nlohmann_json::nlohmann_json
                              ${ISAL} ${PROMETHEUS})
