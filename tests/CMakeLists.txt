find_package(Catch2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(faults|fuzz|simulation)/")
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
target_link_libraries(faulty_sectional PRIVATE sectional_cli ICU::uc ICU::i18n ${ROCKSDB})
target_compile_options(faulty_sectional PRIVATE -O1)
sectional_unity(faulty_sectional)

# Whole nodes on simulated threads. It replaces functions of the C library, as the sanitizers do too.
if(NOT SECTIONAL_SANITIZERS)
  file(GLOB simulation_sources CONFIGURE_DEPENDS simulation/*.cpp)
  add_executable(simulation ${simulation_sources})
  target_link_libraries(simulation PRIVATE sectional_http spdlog::spdlog ${ROCKSDB} ${CMAKE_DL_LIBS})
  # `Database::settled`, which simulation/flaws.cpp wraps.
  set(settled_symbol _ZNK9sectional8Database7settledERNS_6BudgetE)
  target_compile_definitions(simulation PRIVATE SETTLED_SYMBOL="${settled_symbol}")
  # Binding every symbol at the start saves doing that in each seed's process.
  target_link_options(simulation PRIVATE LINKER:--wrap=${settled_symbol},-z,now)
  target_compile_options(simulation PRIVATE -O1)
  sectional_unity(simulation)
  set_source_files_properties(simulation/libc.cpp simulation/scheduler.cpp simulation/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

include(Catch)
catch_discover_tests(unit_tests)
