# Installs `build` as a user and as a packager would, and runs `example` on the user's copy.
set(scratch "${build}/install test")
file(REMOVE_RECURSE "${scratch}")

function(expect_vendors_file path library)
  file(READ "${path}/heddle.icd" named)
  if(NOT named STREQUAL "${library}/libheddle.so\n")
    message(FATAL_ERROR "${path}/heddle.icd names ${named}")
  endif()
endfunction()

set(prefix "${scratch}/my prefix")
execute_process(COMMAND ${CMAKE_COMMAND} --install "${build}" --prefix "${prefix}" COMMAND_ERROR_IS_FATAL ANY)
expect_vendors_file("${prefix}/etc/OpenCL/vendors" "${prefix}/${libdir}")
set(ENV{OCL_ICD_VENDORS} "${prefix}/etc/OpenCL/vendors")
execute_process(COMMAND "${example}" COMMAND_ERROR_IS_FATAL ANY)

# The installed library must use the compiler beside it, and not the build tree's.
file(REMOVE "${prefix}/${libdir}/libheddle-compiler.so")
set(ENV{HEDDLE_LOG} warn)
execute_process(COMMAND "${example}" RESULT_VARIABLE status ERROR_VARIABLE errors)
if(NOT status EQUAL 1 OR NOT errors MATCHES "cannot load Heddle's compiler")
  message(FATAL_ERROR "without its compiler the example gave '${status}': ${errors}")
endif()

set(ENV{DESTDIR} "${scratch}/package")
execute_process(COMMAND ${CMAKE_COMMAND} --install "${build}" --prefix /usr COMMAND_ERROR_IS_FATAL ANY)
expect_vendors_file("${scratch}/package/etc/OpenCL/vendors" "/usr/${libdir}")

file(REMOVE_RECURSE "${scratch}")
