pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.5)

add_library(heddle_cpu STATIC cgroup.cpp numa.cpp pool.cpp runner.cpp core_slots.cpp thread_state.cpp topology.cpp)
target_link_libraries(heddle_cpu PUBLIC heddle_runtime PRIVATE PkgConfig::hwloc)

if(HEDDLE_TESTS)
  heddle_test(cpu_test SOURCES cgroup_test.cpp many_cores_test.cpp pool_test.cpp topology_test.cpp
              LIBRARIES heddle_cpu)
endif()
