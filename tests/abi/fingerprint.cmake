# A C++ plugin is trusted if its SDK version equals the broker's, so no header may change unnoticed.
set(known "6d16091e17032ef126de9a4a82f1a6fdbd3f8633")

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
