add_library(keel_admin STATIC
  cluster.cpp
  copy.cpp
  dead_letters.cpp
  groups.cpp
  json.cpp
  messages.cpp
  nodes.cpp
  progress.cpp
  scan.cpp
  topics.cpp)
target_link_libraries(keel_admin
  PUBLIC keel::client keel_remoting nlohmann_json::nlohmann_json
  PRIVATE absl::strings absl::time fmt::fmt)
# It waits for brokers, and takes three times as long to compile when optimized.
target_compile_options(keel_admin PRIVATE -O0)
