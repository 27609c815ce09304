keel_add_plugin(authenticator file
  SOURCES file/file_authenticator.cpp file/users_file.cpp
  LIBRARIES fmt::fmt tomlplusplus::tomlplusplus)
