# A C++ plugin is trusted if its SDK version equals the broker's, so no header may change unnoticed.
set(known "b9e31ee23eb55caeacb8f1292e31515557cde131")

file(GLOB_RECURSE files ${headers}/*.h ${headers}/*.hpp)
foreach(header ${files})
  file(READ ${header} text)
  string(REGEX REPLACE "//[^\n]*|[ \r\n]" "" text "${text}")
  string(SHA1 found "${found}${text}")
endforeach()
if(NOT found STREQUAL known)
  message(FATAL_ERROR "The SDK's headers have changed. If the present KEEL_SDK_MINOR has been "
                      "released, raise it. Then write ${found} into ${CMAKE_CURRENT_LIST_FILE}.")
endif()
