sectional_library(config)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
target_link_libraries(sectional_config PUBLIC sectional_model PRIVATE PkgConfig::INIH nlohmann_json::nlohmann_json)
