function(add_layer_check name root)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DLAYERS=${CMAKE_CURRENT_SOURCE_DIR}/layers.txt
                                -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
endfunction()

add_layer_check(layers ${PROJECT_SOURCE_DIR})

# A tree of two files, one of which includes the other.
function(add_refusal name file included complaint)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/${name})
  string(REGEX MATCH "^[^/]*" folder ${file})
  file(WRITE ${root}/${folder}/CMakeLists.txt "")
  file(WRITE ${root}/${file} "#include \"${included}\"\n")
  file(WRITE ${root}/${included} "")
  add_layer_check(layers_refuse_${name} ${root})
  set_tests_properties(layers_refuse_${name} PROPERTIES PASS_REGULAR_EXPRESSION "CMake Error.*${complaint}")
endfunction()

add_refusal(a_later_stage runtime/memory/a.h runtime/graph/b.h "above[ \n]+runtime/memory/")
add_refusal(a_neighbour cuda/a.cpp mpi/b.h "above[ \n]+cuda/")
add_refusal(an_unlisted_folder hip/a.cpp support/b.h "no[ \n]+layer")
