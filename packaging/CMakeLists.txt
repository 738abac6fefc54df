# What is installed beyond each folder's own targets, and the packages that `cpack` makes of it all.
set(private ${CMAKE_INSTALL_LIBDIR}/heddle)

add_library(heddle-pyopencl MODULE python/pyopencl_entry.c)
target_compile_definitions(heddle-pyopencl PRIVATE HEDDLE_ICD_LIBRARY="$<TARGET_FILE_NAME:heddle>")
target_link_libraries(heddle-pyopencl PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS heddle-pyopencl DESTINATION ${private} COMPONENT wheel EXCLUDE_FROM_ALL)
install(CODE "set(libdir [[${CMAKE_INSTALL_LIBDIR}]])" COMPONENT wheel EXCLUDE_FROM_ALL)
install(SCRIPT python/make_wheel_tree.cmake COMPONENT wheel EXCLUDE_FROM_ALL)

foreach(target IN ITEMS heddle heddle_library heddle_compiler heddle_cluster heddle_command heddle-conformance
                        heddle-probe heddle-pyopencl heddle-race heddle-worker)
  if(TARGET ${target})
    list(APPEND installed_targets ${target})
  endif()
endforeach()
add_custom_target(heddle_installed)
add_dependencies(heddle_installed ${installed_targets})

add_library(heddle_portable STATIC portable/fmt.cpp portable/glibc.c portable/hwloc.c)
set_target_properties(heddle_portable PROPERTIES UNITY_BUILD OFF)
set(debian_needs "libc6 (>= 2.36), libfmt9, libhwloc15, libsleef3, libstdc++6 (>= 12), libzstd1, zlib1g")
if(HEDDLE_OLD_SYSTEM)
  include(portable/link.cmake)
  set(debian_needs "libc6 (>= 2.28), libgcc-s1 | libgcc1, libsleef3 (>= 3.5), libstdc++6 (>= 7)")
endif()

# What `heddle bench` and `heddle conformance` run. The build tree has links in the same places.
set(built_private ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/heddle)
file(MAKE_DIRECTORY ${built_private})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/benchmark/workloads ${built_private}/workloads SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/benchmark/workloads DESTINATION ${private})
foreach(program IN ITEMS heddle-race heddle-conformance)
  if(TARGET ${program})
    file(CREATE_LINK ../../bin/${program} ${built_private}/${program} SYMBOLIC)
    install(TARGETS ${program} DESTINATION ${private})
  endif()
endforeach()

# The archive and the wheel keep copies of the less common libraries in the private folder.
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
function(look_in folder)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN${folder})
      # Otherwise CMake pads the built file's path with empty entries, which mean the working directory.
      set_property(TARGET ${target} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
    endif()
  endforeach()
endfunction()
look_in("" heddle-race heddle-conformance)
look_in(/heddle heddle heddle_library heddle_compiler heddle_cluster heddle-worker)
look_in(/${lib_from_bin}/heddle heddle_command)

if(NOT HEDDLE_SANITIZE)
  add_library(heddle_old_libstdcxx OBJECT old_libstdcxx.cpp)
  foreach(library IN ITEMS heddle_library heddle_compiler heddle_cluster)
    if(TARGET ${library})
      target_link_libraries(${library} PRIVATE heddle_old_libstdcxx)
    endif()
  endforeach()
endif()

set(documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/heddle)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${documents} RENAME copyright)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE DESTINATION ${documents})
install(FILES ../benchmark/trace.svg DESTINATION ${documents}/benchmark) # The manual shows it.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${documents})
# The notices of what is compiled in or copied, as Debian's packages give them.
foreach(package IN ITEMS libboost-dev libclang-22-dev libclc-22 libcli11-dev libfmt-dev libgtest-dev libhwloc-dev
                         libsleef-dev libstdc++6 libzstd-dev llvm-22-dev nlohmann-json3-dev ocl-icd-libopencl1
                         opencl-c-headers opencl-clhpp-headers spirv-headers zlib1g-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${documents}/licenses RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME heddle)
set(CPACK_PACKAGE_CONTACT "The Heddle project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenCL platform that schedules on CPU cores and CUDA GPUs")
set(CPACK_PACKAGE_DESCRIPTION "Heddle turns the queues, buffers and kernels of unmodified OpenCL programs
into a graph of tasks, and runs them on the whole machine.")
set(CPACK_PACKAGE_FILE_NAME heddle-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
    WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_PROVIDES opencl-icd)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${debian_needs}, ocl-icd-libopencl1 | libopencl1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "binutils, clinfo, graphviz, openmpi-bin")
set(CPACK_HEDDLE_LIBDIR ${CMAKE_INSTALL_LIBDIR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/each_package.cmake)
include(CPack)

if(HEDDLE_TESTS AND NOT HEDDLE_SANITIZE)
  find_package(Python3 REQUIRED)
  foreach(test IN ITEMS cli/command_test.py packaging/package_test.py packaging/wheel_test.py)
    cmake_path(GET test STEM name)
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/${test})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
  endforeach()
  set_tests_properties(package_test wheel_test PROPERTIES RUN_SERIAL ON) # Installing writes in the build tree.
  set_tests_properties(wheel_test PROPERTIES SKIP_RETURN_CODE 77)
endif()
