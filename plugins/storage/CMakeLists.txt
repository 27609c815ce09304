add_library(keel_storage_common STATIC
  common/catalog.cpp
  common/crc_combine.cpp
  common/frame.cpp
  common/layout.cpp
  common/log_storage.cpp
  common/truncated_log.cpp
  common/residency.cpp
  common/run.cpp
  common/tail.cpp)
target_include_directories(keel_storage_common PRIVATE .)
target_link_libraries(keel_storage_common PUBLIC keel::sdk PRIVATE fmt::fmt PkgConfig::deflate)

keel_add_plugin(storage commitlog
  SOURCES
    commitlog/active_segment.cpp
    commitlog/append_reader.cpp
    commitlog/backup.cpp
    commitlog/backup_folder.cpp
    commitlog/pinned_log.cpp
    commitlog/restore.cpp
    commitlog/store_check.cpp
    commitlog/commitlog.cpp
    commitlog/files.cpp
    commitlog/file_worker.cpp
    commitlog/mappings.cpp
    commitlog/sync_marker.cpp
    commitlog/plugin.cpp
    commitlog/read_only_log.cpp
    commitlog/recovery.cpp
    commitlog/settings.cpp
    commitlog/spare_file.cpp
    commitlog/store_folder.cpp
    commitlog/damage_scan.cpp
    commitlog/syncer.cpp
  LIBRARIES keel_storage_common fmt::fmt Threads::Threads)

keel_add_plugin(storage memory SOURCES memory/memory_storage.cpp LIBRARIES keel_storage_common)

keel_add_plugin(storage faulty SOURCES faulty/fault_injector.cpp faulty/faulty_storage.cpp)
target_include_directories(storage_faulty PRIVATE .)

keel_add_plugin(storage encrypted
  SOURCES
    encrypted/block_cipher.cpp
    encrypted/encrypted_storage.cpp
    encrypted/key_ring.cpp
    encrypted/key_usage.cpp
    encrypted/record_cipher.cpp
  LIBRARIES PkgConfig::crypto)
