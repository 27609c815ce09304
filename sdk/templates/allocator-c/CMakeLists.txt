cmake_minimum_required(VERSION 3.25)
project(allocator_my_plugin LANGUAGES C)

find_package(Keel REQUIRED HINTS "@KEEL_PREFIX@")
keel_add_plugin(allocator my_plugin SOURCES allocator.c)

enable_testing()
add_test(NAME conformance COMMAND keel::keel plugin check $<TARGET_FILE:allocator_my_plugin>)
