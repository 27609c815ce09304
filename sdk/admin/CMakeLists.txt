add_library(keel_admin STATIC
  archive.cpp
  checks/archive.cpp
  checks/brokers.cpp
  checks/certificates.cpp
  checks/members.cpp
  checks/owners.cpp
  checks/progress.cpp
  checks/retention.cpp
  checks/users.cpp
  cluster.cpp
  copy.cpp
  dead_letters.cpp
  doctor.cpp
  drain.cpp
  groups.cpp
  json.cpp
  member_changes.cpp
  messages.cpp
  missing_members.cpp
  nodes.cpp
  own_retention.cpp
  pending.cpp
  progress.cpp
  retention.cpp
  scan.cpp
  survey.cpp
  users.cpp
  topics.cpp)
target_link_libraries(keel_admin
  PUBLIC keel_channel keel_client nlohmann_json::nlohmann_json
  PRIVATE absl::strings absl::time fmt::fmt)

