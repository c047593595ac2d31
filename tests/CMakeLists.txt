find_package(Catch2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(faults|fuzz)/")
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE sectional_server sectional_cluster Catch2::Catch2 ICU::uc ICU::i18n ${ROCKSDB})
# Catch2's macros are slow to optimise, and the code under test is in the libraries.
target_compile_options(unit_tests PRIVATE -O0)
sectional_unity(unit_tests)
sectional_precompile(unit_tests <catch2/catch.hpp>)
# These need other settings than the precompiled header has.
set_source_files_properties(main.cpp cluster/simulation.cpp cluster/simulated_node.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(cluster/simulation.cpp cluster/simulated_node.cpp PROPERTIES COMPILE_OPTIONS -O1)

# The server on a disk that fails on request. It is for the integration tests, and is never installed.
file(GLOB fault_sources CONFIGURE_DEPENDS faults/*.cpp)
add_executable(faulty_sectional ${fault_sources})
target_link_libraries(faulty_sectional PRIVATE sectional_cli ${ROCKSDB})
target_compile_options(faulty_sectional PRIVATE -O1)
sectional_unity(faulty_sectional)

include(Catch)
catch_discover_tests(unit_tests)
