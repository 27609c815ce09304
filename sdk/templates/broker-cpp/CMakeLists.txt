cmake_minimum_required(VERSION 3.25)
project(my_plugin LANGUAGES CXX)

find_package(Keel REQUIRED HINTS "@KEEL_PREFIX@")
keel_add_plugin(filter prefix SOURCES filter.cpp)

# keel.toml can use any of these.
keel_add_broker(my_plugin PLUGINS transport.remoting storage.commitlog replication.standalone
                filter.tag filter.sql92 allocator.average filter.prefix)
install(TARGETS my_plugin)
# This folder exists if Keel came from its tarball, which brings its own libraries.
install(DIRECTORY ${PROJECT_BINARY_DIR}/keel-libraries TYPE BIN OPTIONAL)

enable_testing()
add_test(NAME conformance
         COMMAND keel::keel plugin check $<TARGET_FILE:filter_prefix> --expression urgent)
add_test(NAME serves
         COMMAND sh ${PROJECT_SOURCE_DIR}/test.sh $<TARGET_FILE:my_plugin>
                 ${PROJECT_SOURCE_DIR}/keel.toml)
set_tests_properties(serves PROPERTIES TIMEOUT 60)
