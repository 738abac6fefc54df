# Finds MPI. Clusters need Open MPI, so Debian's is taken if the `mpicc` on the PATH is another's and none was asked for.
if(NOT MPI_C_COMPILER AND NOT MPI_HOME AND NOT DEFINED ENV{MPI_HOME} AND NOT MPI_EXECUTABLE_SUFFIX)
  execute_process(COMMAND mpicc --showme:version OUTPUT_VARIABLE mpicc_version ERROR_VARIABLE mpicc_version)
  find_program(open_mpicc mpicc.openmpi NO_CACHE)
  if(open_mpicc AND NOT mpicc_version MATCHES "Open MPI")
    set(MPI_C_COMPILER ${open_mpicc} CACHE FILEPATH "MPI compiler for C")
  endif()
endif()
find_package(MPI QUIET COMPONENTS C)
