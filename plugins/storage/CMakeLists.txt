add_library(keel_storage_common STATIC
  common/catalog.cpp
  common/frame.cpp
  common/layout.cpp
  common/log_storage.cpp
  common/remnant.cpp
  common/residency.cpp
  common/run.cpp
  common/tail.cpp)
target_include_directories(keel_storage_common PRIVATE .)
target_link_libraries(keel_storage_common PUBLIC keel::sdk PRIVATE fmt::fmt PkgConfig::deflate)

keel_add_plugin(storage commitlog
  SOURCES
    commitlog/active_segment.cpp
    commitlog/checkup.cpp
    commitlog/commitlog.cpp
    commitlog/files.cpp
    commitlog/housekeeper.cpp
    commitlog/marker.cpp
    commitlog/plugin.cpp
    commitlog/recovery.cpp
    commitlog/settings.cpp
    commitlog/spare.cpp
    commitlog/store_folder.cpp
    commitlog/survey.cpp
    commitlog/syncer.cpp
  LIBRARIES keel_storage_common fmt::fmt Threads::Threads)

keel_add_plugin(storage memory SOURCES memory/memory_storage.cpp LIBRARIES keel_storage_common)

keel_add_plugin(storage faulty SOURCES faulty/faulty_storage.cpp)
