# Turns `workloads` into one CUDA file, and has `nvcc` compile it to `output`. The kernel K of the workload W is W_K.
# `options`, if given, go to nvcc.
cmake_minimum_required(VERSION 3.25)
file(WRITE ${output}.cu "#include \"${CMAKE_CURRENT_LIST_DIR}/opencl_c.cuh\"\n")
foreach(path IN LISTS workloads)
  cmake_path(GET path STEM name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${path} text)
  string(REGEX REPLACE "\n(float|uint|int)([234]? [a-z_]+\\()" "\n__device__ \\1\\2" text "${text}")
  string(REGEX REPLACE "([ (])global " "\\1" text "${text}")
  string(REGEX REPLACE "([ (])constant ([a-z0-9]+)\\*" "\\1const \\2* __restrict__" text "${text}")
  string(REGEX REPLACE "([ (])local ([a-z0-9]+)\\*" "\\1LocalPointer<\\2>" text "${text}")
  string(REPLACE "\nconstant " "\n__constant__ " text "${text}")
  string(REPLACE "  local " "  __shared__ " text "${text}")
  string(REPLACE "\nkernel void " "\nextern \"C\" __global__ void ${name}_" text "${text}")
  string(REGEX REPLACE "\\((float[234])\\)\\(" "\\1(" text "${text}")
  string(REPLACE ".xyz" ".xyz()" text "${text}")
  file(APPEND ${output}.cu "${text}")
endforeach()

# By default nvcc rounds division and square roots correctly, as Heddle does.
separate_arguments(options)
execute_process(COMMAND ${nvcc} --ptx --gpu-architecture=compute_75 ${options}
                        --output-file ${output}.new ${output}.cu COMMAND_ERROR_IS_FATAL ANY)
# A driver for CUDA 12.0 reads PTX up to 8.0. A test has ptxas check that nothing newer is used.
file(READ ${output}.new text)
string(REGEX REPLACE "\n\\.version [0-9.]+" "\n.version 8.0" text "${text}")
file(WRITE ${output} "${text}")
