# Writes an Asset of assets.hpp to OUTPUT for each of FILES, which are in FOLDER, and for CHART_JS.
cmake_minimum_required(VERSION 3.25)

set(type.html text/html)
set(type.css text/css)
set(type.js text/javascript)
set(type.svg image/svg+xml)

function(embed name source)
  file(READ "${source}" text)
  if(text MATCHES "\\)asset\"")
    message(FATAL_ERROR "${source} holds )asset\", which would end its string. Reword that.")
  endif()
  cmake_path(GET name EXTENSION LAST_ONLY suffix)
  file(APPEND "${OUTPUT}"
       "{\"/${name}\", \"${type${suffix}}; charset=utf-8\", R\"asset(${text})asset\"sv},\n")
endfunction()

file(WRITE "${OUTPUT}" "")
foreach(name IN LISTS FILES)
  embed("${name}" "${FOLDER}/${name}")
endforeach()
embed(chart.js "${CHART_JS}")
