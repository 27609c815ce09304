add_library(keel_services STATIC account_service.cpp admin_service.cpp backlog_service.cpp cluster_service.cpp known_members.cpp consumer_service.cpp
            group_progress.cpp group_service.cpp lite_service.cpp lookup_service.cpp name_service.cpp
            producer_service.cpp services.cpp stats_service.cpp)
target_link_libraries(keel_services PUBLIC keel_access keel_broker fmt::fmt)
set_target_properties(keel_services PROPERTIES UNITY_BUILD ON)
