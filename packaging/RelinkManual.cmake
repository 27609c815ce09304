# The manual links to files of the checkout. After it is installed, this points those links to the
# installed copies, and turns a link to source code that is not installed into its text.
set(manual "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/doc/keel")
set(link_start "\\]\\(((\\.\\./)*)")

file(GLOB_RECURSE pages "${manual}/*.md")
foreach(page IN LISTS pages)
  file(READ "${page}" text)
  string(REGEX REPLACE "${link_start}(sdk/|packaging/)?(conf|templates|monitoring)([/)])"
         "](\\1../../keel/\\4\\5" text "${text}")
  string(REGEX REPLACE "${link_start}sdk/(client/|testing/)?include/" "](\\1../../../include/"
         text "${text}")
  string(REGEX REPLACE
         "\\[([^][]*)${link_start}(\\.ci|cmake|core|packaging|plugins|sdk|tests|tools)(/[^)]*)?\\)"
         "\\1" text "${text}")
  file(WRITE "${page}" "${text}")
endforeach()
