cmake_minimum_required(VERSION 3.25)
project(filter_my_plugin LANGUAGES C)

find_package(Keel REQUIRED HINTS "@KEEL_PREFIX@")
keel_add_plugin(filter my_plugin SOURCES filter.c)

enable_testing()
add_test(NAME conformance
         COMMAND keel::keel plugin check $<TARGET_FILE:filter_my_plugin> --expression region=eu)
