target_sources(heddle-conformance PRIVATE builtins/atomic_test.cpp builtins/conversion_test.cpp
  builtins/float_atomic_test.cpp builtins/geometric_test.cpp builtins/group_test.cpp builtins/hard_maths_test.cpp
  builtins/image_function_test.cpp builtins/integer_test.cpp builtins/intel_sub_group_test.cpp
  builtins/maths_test.cpp builtins/placement_test.cpp
  builtins/half_test.cpp builtins/printf_test.cpp builtins/sub_group_test.cpp builtins/vector_test.cpp)
