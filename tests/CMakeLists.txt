find_package(Catch2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE sectional_server Catch2::Catch2 ICU::uc ICU::i18n)
# Catch2's macros are slow to optimise, and the code under test is in the libraries.
target_compile_options(unit_tests PRIVATE -O0)

include(Catch)
catch_discover_tests(unit_tests)
