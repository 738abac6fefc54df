# Runs on the archive's files before they are packed.
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(lib ${root}/${CPACK_HEDDLE_LIBDIR})

file(REMOVE_RECURSE ${root}/etc ${lib}/heddle/vendors) # A vendors file holds an absolute path.

file(GET_RUNTIME_DEPENDENCIES MODULES ${lib}/libheddle-runtime.so ${lib}/libheddle-compiler.so
     PRE_INCLUDE_REGEXES "^lib(fmt|hwloc|sleef)\\." PRE_EXCLUDE_REGEXES . RESOLVED_DEPENDENCIES_VAR libraries)
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${lib}/heddle/${name})
endforeach()
