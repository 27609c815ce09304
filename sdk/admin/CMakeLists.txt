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
  PUBLIC keel_client keel_remoting nlohmann_json::nlohmann_json
  PRIVATE absl::strings absl::time fmt::fmt)

