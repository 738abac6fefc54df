# Has outside/ fetch the repository `source` by a git URL, into `scratch`. With `run` it builds all and runs the example.
file(REMOVE_RECURSE "${scratch}")
execute_process(COMMAND git -C "${source}" rev-parse HEAD OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} -S "${CMAKE_CURRENT_LIST_DIR}/outside" -B "${scratch}" -G Ninja
                        -D "HEDDLE_GIT=file://${source}" -D HEDDLE_GIT_TAG=${commit} -D CMAKE_EXPORT_COMPILE_COMMANDS=ON
                COMMAND_ERROR_IS_FATAL ANY)
if(run)
  execute_process(COMMAND ${CMAKE_COMMAND} --build "${scratch}" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${scratch}/rows_and_columns" COMMAND_ERROR_IS_FATAL ANY)
else()
  file(READ "${scratch}/compile_commands.json" commands)
  string(JSON command GET "${commands}" 0 command)
  execute_process(COMMAND sh -c "${command} -fsyntax-only" WORKING_DIRECTORY "${scratch}" COMMAND_ERROR_IS_FATAL ANY)
endif()
file(REMOVE_RECURSE "${scratch}")
