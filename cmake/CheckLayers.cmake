# Fails if a file includes what its layer must not. Every full build runs it:
#
#   cmake -DROOT=. -P cmake/CheckLayers.cmake
cmake_minimum_required(VERSION 3.25)

get_filename_component(ROOT "${ROOT}" ABSOLUTE)
file(GLOB_RECURSE sources RELATIVE "${ROOT}"
     "${ROOT}/sdk/*.[ch]" "${ROOT}/sdk/*.[ch]pp"
     "${ROOT}/core/*.[ch]" "${ROOT}/core/*.[ch]pp"
     "${ROOT}/plugins/*.[ch]" "${ROOT}/plugins/*.[ch]pp")
file(GLOB plugin_kinds RELATIVE "${ROOT}" "${ROOT}/plugins/*")

# Each folder of core/broker, and the others that it may include. The traffic files only count.
set(broker_layers
    "state"
    "archive: state"
    "log: state archive"
    "hosting: state log"
    "retention: state archive log"
    "catalog: state log retention"
    "groups: state log hosting catalog"
    "deferred: state log catalog groups metrics/traffic metrics/traffic_events"
    "produce: state log catalog groups deferred metrics/traffic"
    "consume: state log hosting catalog groups metrics/traffic"
    "lite: state log catalog groups consume"
    "pop: state log hosting catalog groups deferred consume lite metrics/traffic"
    "metrics: state log hosting groups consume"
    "control: state log retention catalog groups deferred consume engine_config settings")

# Sets `result` to the header's path in the checkout, or to <name> if it is not the project's.
function(locate source name result)
  get_filename_component(own_folder "${source}" DIRECTORY)
  string(REGEX MATCH "^plugins/[^/]+" own_kind "${source}")
  foreach(folder ${own_folder} ${own_kind} sdk/include sdk/client/include
          sdk/conformance/include sdk/testing/include sdk core tests
          ${plugin_kinds} .)
    if(EXISTS "${ROOT}/${folder}/${name}" AND NOT IS_DIRECTORY "${ROOT}/${folder}/${name}")
      cmake_path(SET path NORMALIZE "${folder}/${name}")
      set(${result} "${path}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(${result} "<${name}>" PARENT_SCOPE)
endfunction()

# The two kinds of rule. They judge the `source` and `header` of the loop below.
function(only folder allowed reason)
  if(source MATCHES "^${folder}/" AND NOT header MATCHES "^(${allowed})")
    message(SEND_ERROR "${source} includes ${header}, but ${reason}.")
  endif()
endfunction()

function(never folder forbidden reason)
  if(source MATCHES "^${folder}/" AND header MATCHES "^(${forbidden})")
    message(SEND_ERROR "${source} includes ${header}, but ${reason}.")
  endif()
endfunction()

foreach(source IN LISTS sources)
  string(REGEX MATCH "^(plugins/[^/]+)/[^/]+" plugin "${source}")
  set(kind "${CMAKE_MATCH_1}")

  file(STRINGS "${ROOT}/${source}" lines REGEX "^ *# *include *[<\"]")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "[<\"]([^>\"]+)" ignored "${line}")
    locate("${source}" "${CMAKE_MATCH_1}" header)

    only(sdk "sdk/|<" "the SDK depends on nothing else in the project")
    only(sdk/include "sdk/include/|<[a-z_]+>|<std[a-z]+\\.h>"
         "the public headers use only the standard library")
    only("sdk/(client|testing)/include" "sdk/(client/)?include/|<[a-z_]+>"
         "the public headers use only the standard library")
    only(plugins "sdk/|${plugin}/|${kind}/common/|<"
         "a plugin sees only the SDK, itself and its kind's common folder")
    only(core "sdk/|core/|<" "the core depends only on the SDK")
    set(plugin_basics "sdk/include/keel/((plugin|host|result|types)\\.hpp|[a-z]+\\.h$)")
    only(core/kernel "core/kernel/|sdk/common/(address|byte_order_mark|text|units)\\.hpp|${plugin_basics}|<"
         "the kernel knows nothing of messages")
    only(core/routing "sdk/|core/routing/|<" "routing depends only on the SDK")
    only(core/access "sdk/|core/access/|<" "access depends only on the SDK")
    never(core/broker "core/(node|migration|cli)/" "the broker does not know who assembles it")
    foreach(layer IN LISTS broker_layers)
      string(REGEX MATCH "^[a-z]+" folder "${layer}")
      string(REGEX REPLACE ":? " "|" allowed "${layer}")
      only(core/broker/${folder} "sdk/|<|core/(kernel|routing)/|core/broker/(${allowed})[/.]"
           "the broker's folders depend on each other in one direction only")
    endforeach()
    only(core/gateway "sdk/(include|common)/|core/gateway/|<"
         "the gateway reaches the broker only through the services")
    only(core/services "sdk/|core/(services|access|routing|broker)/|<"
         "the services only join the rights to the broker and the routes")
    never("core/(broker|routing)" "core/(services|access|gateway)/" "rights are checked above it")
    never(core/node "core/cli/" "a node can be embedded without the command line")
    never("core/cli/(framework|bench)" "core/cli/commands/"
          "the commands use it, and it knows none of them")
    never(core/cli/framework "core/cli/bench/" "the framework serves every command alike")
    never("core/(broker|routing|services|gateway)"
          "<(fstream|filesystem|fcntl|netdb|netinet/|sys/socket|boost/asio)|sdk/(client/|common/resolve)"
          "it may open no socket and no file")
  endforeach()
endforeach()
