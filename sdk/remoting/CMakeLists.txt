add_library(keel_remoting STATIC codes.cpp command.cpp fields.cpp frame_writer.cpp group_settings.cpp json_reader.cpp
            json_scanner.cpp json_writer.cpp leases.cpp replies.cpp signature.cpp)
target_include_directories(keel_remoting PUBLIC ..)
target_link_libraries(keel_remoting PUBLIC keel_common Boost::headers PRIVATE keel_security absl::strings fmt::fmt)
