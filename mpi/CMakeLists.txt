add_library(heddle_socket STATIC socket.cpp)
# What the scheduler knows of a cluster. It needs no MPI, and the simulation uses it too.
add_library(heddle_cluster_policies STATIC broadcast_tree.cpp cluster.cpp spilling.cpp)
target_link_libraries(heddle_cluster_policies PUBLIC heddle_runtime)

if(NOT MPI_FOUND)
  return()
endif()

add_library(heddle_calls STATIC calls.cpp message.cpp)
target_link_libraries(heddle_calls PUBLIC heddle_runtime heddle_socket)
target_compile_definitions(heddle_calls PUBLIC HEDDLE_VERSION="${PROJECT_VERSION}")

# libheddle-cluster.so, which a program loads only under `heddle run --hosts`.
add_library(heddle_cluster SHARED hosts.cpp)
set_target_properties(heddle_cluster PROPERTIES OUTPUT_NAME heddle-cluster)
target_link_libraries(heddle_cluster PRIVATE heddle_calls)
target_link_options(heddle_cluster PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS heddle_cluster LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

add_library(heddle_mpi STATIC network.cpp relay.cpp)
target_link_libraries(heddle_mpi PUBLIC heddle_calls PRIVATE MPI::MPI_C)
target_compile_definitions(heddle_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
