# Runs on the wheel's files before they are packed. They lie in site-packages/heddle/.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../make_relocatable.cmake)
set(root "${CMAKE_INSTALL_PREFIX}")
set(lib "${root}/${libdir}")
heddle_make_relocatable("${root}" "${lib}")

# A manylinux wheel may not need the host's MPI.
file(GLOB for_clusters "${lib}/heddle-worker" "${lib}/libheddle-cluster.so*")
# A wheel has no links. Only the linker needs one, and takes a script in its place.
file(GLOB links "${lib}/libheddle*.so")
file(READ_SYMLINK "${lib}/libheddle-runtime.so" runtime)
file(REMOVE ${for_clusters} ${links})
file(WRITE "${lib}/libheddle-runtime.so" "INPUT(${runtime})\n")

# The loader in PyOpenCL's wheel reads the vendors files beside it, and dlopen takes $ORIGIN for that folder.
file(WRITE "${root}/../pyopencl/.libs/heddle.icd" "$ORIGIN/../../heddle/${libdir}/heddle/libheddle-pyopencl.so\n")
# Where PyOpenCL is absent, pip would leave its folder behind, unless that holds a file of ours.
file(WRITE "${root}/../pyopencl/heddle.txt" "The package heddle adds .libs/heddle.icd, so that PyOpenCL lists it.\n")
