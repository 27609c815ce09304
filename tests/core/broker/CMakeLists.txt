add_library(keel_test_broker STATIC test_broker.cpp)
target_link_libraries(keel_test_broker PUBLIC keel_broker keel_plugin_rig absl::btree fmt::fmt)
target_compile_options(keel_test_broker PRIVATE -O0)

keel_add_test(backlog_test SOURCES backlog_test.cpp listing_test.cpp purge_test.cpp
              LIBRARIES keel_test_broker NEEDS keel_plugins)

keel_add_test(archiving_test
  SOURCES
    archive_faults_test.cpp
    archive_reads_test.cpp
    archive_removal_test.cpp
    topic_retention_test.cpp
  LIBRARIES keel_test_broker
  NEEDS keel_plugins)

keel_add_test(broker_test
  SOURCES
    catalog_test.cpp
    clock_steps_test.cpp
    consuming_test.cpp
    containment_test.cpp
    deferred_test.cpp
    durability_test.cpp
    following_test.cpp
    leases_test.cpp
    lite_model_test.cpp
    lite_progress_test.cpp
    lite_topics_test.cpp
    membership_test.cpp
    memory_test.cpp
    metering_test.cpp
    pop_filters_test.cpp
    outdated_offsets_test.cpp
    popping_test.cpp
    positions_test.cpp
    priority_test.cpp
    producing_test.cpp
    progress_test.cpp
    redrive_test.cpp
    removing_test.cpp
    retention_test.cpp
    sweeping_test.cpp
    transport_rows_test.cpp
    yielding_mutex_test.cpp
  LIBRARIES keel_test_broker PkgConfig::deflate PkgConfig::lz4 PkgConfig::zstd
  NEEDS keel_plugins)
