# Each example is built as a user would build it: copied out, by the "Build:" line in its opening
# comment. Then the function of the same name in `check` runs it.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
# These need large packages, so `.ci/matrix services` runs them.
if(NOT AGAIN_SERVICE_EXAMPLES)
  list(FILTER examples EXCLUDE REGEX "/(grpc|postgres|prometheus)_[a-z]+.cpp")
endif()
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR}/include SYMBOLIC)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${examples})

foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  file(STRINGS ${source} line REGEX "^// Build: c\\+\\+ ")
  string(REPLACE "// Build: c++ " "" line "${line}")
  file(CONFIGURE OUTPUT ${name}.sh CONTENT "\"$@\" ${line}\n" @ONLY)
  add_custom_command(OUTPUT ${name} DEPENDS ${source} ${headers} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${source} .
    COMMAND sh ${name}.sh ${compile} ${warnings})
  add_custom_target(example_${name} ALL DEPENDS ${name})
  add_test(NAME example.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${name})
  set_tests_properties(example.${name} PROPERTIES TIMEOUT 120)
endforeach()

add_executable(fleet ${PROJECT_SOURCE_DIR}/examples/fleet/main.cpp)
target_link_libraries(fleet PRIVATE again::again)
add_test(NAME example.fleet COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check fleet)
