# Runs at install time, when the prefix is known. `library` is the library's path, which may be relative to the prefix,
# and `staging` a folder in the build tree.
set(prefix "${CMAKE_INSTALL_PREFIX}/") # CMake leaves the prefix / empty.
cmake_path(ABSOLUTE_PATH prefix BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
cmake_path(ABSOLUTE_PATH library BASE_DIRECTORY "${prefix}" NORMALIZE)

if(prefix STREQUAL "/usr/" OR prefix STREQUAL "/usr/local/")
  set(vendors /etc/OpenCL/vendors) # The only folder that the loader reads unasked.
else()
  set(vendors "${prefix}etc/OpenCL/vendors")
endif()

string(RANDOM LENGTH 16 own) # Another install may run at the same time.
set(staging "${staging}/${own}")
file(WRITE "${staging}/heddle.icd" "${library}\n")
cmake_path(REPLACE_FILENAME library heddle/vendors OUTPUT_VARIABLE alone) # Where `heddle run` has no other platform.
foreach(folder IN ITEMS "${vendors}" "${alone}")
  file(REMOVE "$ENV{DESTDIR}${folder}/heddle.icd") # file(INSTALL) would keep one written in the same second.
  file(INSTALL "${staging}/heddle.icd" DESTINATION "${folder}")
endforeach()
file(REMOVE_RECURSE "${staging}")
