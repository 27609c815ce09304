keel_add_plugin(archive folder SOURCES folder/folder_archive.cpp LIBRARIES fmt::fmt)

keel_add_plugin(archive s3
  SOURCES s3/client.cpp s3/errors.cpp s3/options.cpp s3/s3_archive.cpp
  LIBRARIES absl::strings fmt::fmt PkgConfig::crypto PkgConfig::curl PkgConfig::deflate
            PkgConfig::pugixml Threads::Threads)
