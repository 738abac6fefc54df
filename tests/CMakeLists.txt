# The tests that belong to no one folder. Unit tests sit beside their code.
add_subdirectory(layers)
add_subdirectory(simulation)
add_subdirectory(robustness)
add_subdirectory(compatibility)
add_subdirectory(differential)
if(TARGET heddle_standin)
  add_subdirectory(bundle)
endif()
