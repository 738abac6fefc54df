# Links the installed targets for hosts with glibc 2.28 and GCC 7's libstdc++, as manylinux_2_28 asks.
#
# Only the link differs from an ordinary build, so the packages have the code and the LLVM that the tests ran. What the
# old libraries lack is linked statically, as Red Hat's toolsets do it. libstdc++ itself stays shared, since exceptions
# pass between our libraries and the program.
set(sysroot ${HEDDLE_OLD_SYSTEM}/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu/sysroot)
set(stand_ins ${CMAKE_CURRENT_BINARY_DIR}/portable)
foreach(name IN ITEMS libgcc_s.so.1 libhwloc.a libstdc++.a libz.a libzstd.a)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name} OUTPUT_VARIABLE ${name}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
cmake_path(GET libstdc++.a PARENT_PATH gcc_folder)
file(MAKE_DIRECTORY ${stand_ins})
# The old libstdc++ guards static variables against other threads only if the program began with libpthread.
execute_process(COMMAND ${CMAKE_AR} x ${libstdc++.a} guard.o WORKING_DIRECTORY ${stand_ins} COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${stand_ins}/libstdc++.so
     CONTENT "INPUT(guard.o \"${HEDDLE_OLD_SYSTEM}/lib/libstdc++.so.6\" \"${libstdc++.a}\")\n")
file(CREATE_LINK ${libgcc_s.so.1} ${stand_ins}/libgcc_s.so.1 SYMBOLIC)

# hwloc is linked statically too, or an older one that the program has loaded would take its place.
set(hwloc_imports dlopen program_invocation_name stderr stdout udev_device_get_property_value
    udev_device_new_from_subsystem_sysname udev_device_unref udev_new udev_unref)
list(TRANSFORM hwloc_imports REPLACE .+ "--redefine-sym=\\0=heddle_hwloc_\\0")
execute_process(COMMAND ${CMAKE_OBJCOPY} ${hwloc_imports} ${libhwloc.a} ${stand_ins}/libhwloc.a
                COMMAND_ERROR_IS_FATAL ANY)

foreach(target IN LISTS installed_targets)
  # The archives come before the shared libraries that the targets name, which are then not needed.
  target_link_options(${target} PRIVATE --sysroot=${sysroot} --gcc-install-dir=${gcc_folder} -L${stand_ins}
    -L${sysroot}/usr/lib64 LINKER:--as-needed,--allow-shlib-undefined,--exclude-libs=ALL,-z,defs
    $<TARGET_FILE:heddle_portable> ${stand_ins}/libhwloc.a ${libz.a} ${libzstd.a} ${libgcc_s.so.1} -ldl -lpthread -lrt)
  add_dependencies(${target} heddle_portable)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:heddle_portable>)
endforeach()

# For `heddle bench` and `heddle conformance` on a host that has no ICD loader.
file(REAL_PATH ${HEDDLE_OLD_SYSTEM}/lib/libOpenCL.so.1 loader)
install(FILES ${loader} DESTINATION ${private} RENAME libOpenCL.so.1)
