cmake_minimum_required(VERSION 3.25)
project(archive_my_plugin LANGUAGES CXX)

find_package(Keel REQUIRED HINTS "@KEEL_PREFIX@")
keel_add_plugin(archive my_plugin SOURCES archive.cpp)

enable_testing()
add_test(NAME conformance COMMAND keel::keel plugin check $<TARGET_FILE:archive_my_plugin>)

find_package(GTest REQUIRED)
add_executable(broker_test test.cpp)
target_link_libraries(broker_test PRIVATE keel::testing GTest::gtest_main)
target_compile_definitions(broker_test PRIVATE PLUGIN_LIBRARY="$<TARGET_FILE:archive_my_plugin>")
add_dependencies(broker_test archive_my_plugin)
add_test(NAME in_a_broker COMMAND broker_test)
