# Checks of how the library compiles, links and installs.
set(compile ${compile} -std=c++20 -I${PROJECT_SOURCE_DIR}/include)

# Every header in two translation units of one program.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/*.hpp)
list(FILTER headers EXCLUDE REGEX "logue")
list(TRANSFORM headers REPLACE "(.+)" "#include <\\1>\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT first.cpp CONTENT "${includes}int main() {}\n")
file(CONFIGURE OUTPUT second.cpp CONTENT "${includes}")
add_executable(two_units ${CMAKE_CURRENT_BINARY_DIR}/first.cpp ${CMAKE_CURRENT_BINARY_DIR}/second.cpp)
find_package(fmt REQUIRED)
target_link_libraries(two_units PRIVATE again::again fmt::fmt)
add_test(NAME build.two_units COMMAND two_units)

add_executable(no_exceptions no_exceptions.cpp)
target_compile_options(no_exceptions PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(no_exceptions PRIVATE again::again fmt::fmt)
add_test(NAME build.no_exceptions COMMAND no_exceptions)
add_test(NAME build.no_exceptions_aborts COMMAND sh -c
  "out=$(\"$0\" wrong 2>&1); [ $? -eq 134 ] && echo \"$out\" | grep max_attempts" $<TARGET_FILE:no_exceptions>)

add_test(NAME build.layout COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout)
add_test(NAME build.mistakes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mistakes ${compile})
add_test(NAME build.snippets COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/snippets ${compile})
add_test(NAME build.packaging COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging ${CMAKE_CXX_COMPILER})
