add_library(keel_admin STATIC
  checks/brokers.cpp
  checks/members.cpp
  checks/owners.cpp
  checks/progress.cpp
  checks/retention.cpp
  cluster.cpp
  copy.cpp
  dead_letters.cpp
  doctor.cpp
  groups.cpp
  json.cpp
  messages.cpp
  nodes.cpp
  progress.cpp
  retention.cpp
  scan.cpp
  survey.cpp
  topics.cpp)
target_link_libraries(keel_admin
  PUBLIC keel_channel keel_client nlohmann_json::nlohmann_json
  PRIVATE absl::strings absl::time fmt::fmt)

