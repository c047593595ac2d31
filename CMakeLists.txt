cmake_minimum_required(VERSION 3.25)
project(sectional VERSION 1.0.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(BUILD_TESTING "Build the unit tests" ON)
option(SECTIONAL_FUZZ "Link the fuzzer, which needs Clang" OFF)
option(SECTIONAL_UNITY "Compile the sources of each folder together" ON)
set(SECTIONAL_SANITIZERS "" CACHE STRING "What to pass to -fsanitize")

include(cmake/Toolchain.cmake)
include(cmake/Embed.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(OpenSSL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)

# Each folder is one library, and depends only on those above it.
add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(config)
add_subdirectory(net)
add_subdirectory(storage)
add_subdirectory(query)
add_subdirectory(cluster)
add_subdirectory(server)
add_subdirectory(http)
add_subdirectory(cli)

add_subdirectory(packaging)

add_executable(bench_floor EXCLUDE_FROM_ALL scripts/benchmark/floor.cpp)
target_link_libraries(bench_floor PRIVATE Threads::Threads)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BUILD_TESTING OR SECTIONAL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
