keel_add_test(retention_commands_test
  SOURCES archive_commands_test.cpp own_retention_test.cpp
  LIBRARIES keel::client keel_admin keel_test_client fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins)

keel_add_test(backlog_commands_test
  SOURCES backlog_commands_test.cpp
  LIBRARIES keel::client keel_test_client fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins)

keel_add_test(operations_test
  SOURCES access_test.cpp audit_test.cpp client_ids_test.cpp rotation_test.cpp user_command_test.cpp
          api_description_test.cpp api_rights_test.cpp api_test.cpp
          accounts_test.cpp cold_backlog_test.cpp convert_test.cpp doctor_test.cpp
          explain_test.cpp figures_test.cpp http_test.cpp liveness_test.cpp logging_test.cpp memory_budget_test.cpp
          priorities_test.cpp retention_test.cpp redrive_test.cpp secrets_test.cpp grpc_stream_test.cpp
  LIBRARIES keel::client keel_samples keel_security keel_test_client fmt::fmt nlohmann_json::nlohmann_json
            absl::strings PkgConfig::deflate
  NEEDS keel keel_plugins)
