# Installs `build` as a user and as a packager would, and runs `example` and other projects on the user's copy.
set(scratch "${build}/install test")
file(REMOVE_RECURSE "${scratch}")

function(expect_vendors_file path library)
  file(READ "${path}/heddle.icd" named)
  if(NOT named STREQUAL "${library}/libheddle.so.0\n")
    message(FATAL_ERROR "${path}/heddle.icd names ${named}")
  endif()
endfunction()

set(prefix "${scratch}/my prefix")
execute_process(COMMAND ${CMAKE_COMMAND} --install "${build}" --prefix "${prefix}" COMMAND_ERROR_IS_FATAL ANY)
expect_vendors_file("${prefix}/etc/OpenCL/vendors" "${prefix}/${libdir}")
set(ENV{OCL_ICD_VENDORS} "${prefix}/etc/OpenCL/vendors/")
execute_process(COMMAND "${example}" COMMAND_ERROR_IS_FATAL ANY)

# Another project builds on it, with the system's compiler, which could not link a sanitizer's library.
if(NOT sanitized)
  set(outside "${CMAKE_CURRENT_LIST_DIR}/outside")
  execute_process(COMMAND ${CMAKE_COMMAND} -S "${outside}" -B "${scratch}/found" -G Ninja -D "CMAKE_PREFIX_PATH=${prefix}"
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_COMMAND} --build "${scratch}/found" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${scratch}/found/rows_and_columns" COMMAND_ERROR_IS_FATAL ANY)

  set(ENV{PKG_CONFIG_PATH} "${prefix}/${libdir}/pkgconfig")
  execute_process(COMMAND pkg-config --cflags --libs heddle OUTPUT_VARIABLE flags COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(flags UNIX_COMMAND "${flags}")
  execute_process(COMMAND c++ -std=c++20 "${outside}/../vector_sum.cpp" ${flags} "-Wl,-rpath,${prefix}/${libdir}"
                          -o "${scratch}/vector_sum" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${scratch}/vector_sum" COMMAND_ERROR_IS_FATAL ANY)
endif()

# The installed library must use the compiler beside it, and not the build tree's.
file(REMOVE "${prefix}/${libdir}/libheddle-compiler.so.0")
set(ENV{HEDDLE_LOG} warn)
execute_process(COMMAND "${example}" RESULT_VARIABLE status ERROR_VARIABLE errors)
if(NOT status EQUAL 1 OR NOT errors MATCHES "cannot load Heddle's compiler")
  message(FATAL_ERROR "without its compiler the example gave '${status}': ${errors}")
endif()

set(ENV{DESTDIR} "${scratch}/package")
execute_process(COMMAND ${CMAKE_COMMAND} --install "${build}" --prefix /usr COMMAND_ERROR_IS_FATAL ANY)
expect_vendors_file("${scratch}/package/etc/OpenCL/vendors" "/usr/${libdir}")

file(REMOVE_RECURSE "${scratch}")
