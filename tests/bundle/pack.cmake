# Writes `bundle`: the program `front`, then a zip archive of `programs`, `examples`, `modules`, the libraries that
# they need, `workloads` and `files`. A workload's extension there names its race.
cmake_minimum_required(VERSION 3.25)
set(max_bytes 62914560)
set(glibc "^(ld-linux.*|libc|libm|libmvec|libdl|libpthread|librt|libutil)\\.so")

set(staging ${bundle}.files)
file(REMOVE_RECURSE ${staging} ${bundle})
file(MAKE_DIRECTORY ${staging})
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} ${examples} MODULES ${modules} PRE_EXCLUDE_REGEXES ${glibc}
     RESOLVED_DEPENDENCIES_VAR libraries)
foreach(path IN LISTS programs examples modules libraries)
  cmake_path(GET path FILENAME name)
  if(path IN_LIST examples)
    string(APPEND name .example)
  endif()
  execute_process(COMMAND ${strip} -o ${staging}/${name} ${path} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
foreach(path IN LISTS workloads)
  cmake_path(GET path STEM name)
  set(set launches)
  if(path MATCHES "/(kernels|transfers)/[^/]*$")
    set(set ${CMAKE_MATCH_1})
  endif()
  file(COPY_FILE ${path} ${staging}/${name}.${set})
endforeach()
file(COPY ${files} DESTINATION ${staging})
file(GLOB names RELATIVE ${staging} ${staging}/*)

execute_process(COMMAND ${CMAKE_COMMAND} -E tar cf all.zip --format=zip ${names} WORKING_DIRECTORY ${staging}
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${front} ${staging}/all.zip OUTPUT_FILE ${staging}/whole
                COMMAND_ERROR_IS_FATAL ANY)
file(SIZE ${staging}/whole bytes)
if(bytes GREATER_EQUAL max_bytes)
  message(FATAL_ERROR "The GPU bundle would take ${bytes} bytes, and must be under ${max_bytes}")
endif()
file(CHMOD ${staging}/whole PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
     WORLD_EXECUTE)
file(RENAME ${staging}/whole ${bundle})
file(REMOVE_RECURSE ${staging})
