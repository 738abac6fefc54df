# heddle_make_relocatable(ROOT LIB): makes the tree that is installed in ROOT work in any folder. LIB has its libraries.
function(heddle_make_relocatable root lib)
  file(REMOVE_RECURSE "${root}/etc" "${lib}/heddle/vendors") # A vendors file holds an absolute path.

  file(GET_RUNTIME_DEPENDENCIES LIBRARIES "${lib}/libheddle-runtime.so" "${lib}/libheddle-compiler.so"
       PRE_INCLUDE_REGEXES "^lib(fmt|hwloc|sleef)\\." PRE_EXCLUDE_REGEXES . RESOLVED_DEPENDENCIES_VAR libraries)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE "${library}" "${lib}/heddle/${name}")
  endforeach()
endfunction()
