add_library(keel_admin STATIC
  archive.cpp
  browse.cpp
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
  group_changes.cpp
  group_members.cpp
  groups.cpp
  history.cpp
  json.cpp
  lite_topics.cpp
  member_changes.cpp
  message_merge.cpp
  message_page.cpp
  messages.cpp
  missing_members.cpp
  nodes.cpp
  own_retention.cpp
  pending.cpp
  progress.cpp
  reset.cpp
  retention.cpp
  scan.cpp
  search.cpp
  setting_values.cpp
  summaries.cpp
  survey.cpp
  topic_changes.cpp
  users.cpp
  topics.cpp)
target_link_libraries(keel_admin
  PUBLIC keel_channel keel_client nlohmann_json::nlohmann_json
  PRIVATE absl::strings absl::time fmt::fmt)

