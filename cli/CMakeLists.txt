sectional_library(cli)
sectional_precompile(sectional_cli <fmt/format.h>)
find_package(Boost 1.81 REQUIRED COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(LIBCSV csv REQUIRED)
target_link_libraries(sectional_cli PUBLIC sectional_http PRIVATE Boost::url CLI11::CLI11 spdlog::spdlog ICU::uc ZLIB::ZLIB ${LIBCSV})

add_executable(sectional main.cpp)
target_compile_definitions(sectional PRIVATE SECTIONAL_VERSION="${PROJECT_VERSION}")
target_link_libraries(sectional PRIVATE sectional_cli CLI11::CLI11)
if(NOT SECTIONAL_SANITIZERS)
  # It replaces malloc by coming first.
  target_link_options(sectional PRIVATE LINKER:--push-state,--no-as-needed,-ljemalloc,--pop-state)
  add_custom_command(TARGET sectional POST_BUILD
    COMMAND sectional completions bash > sectional.bash
    COMMAND sectional completions zsh > _sectional)
endif()
