set(AGAIN_SUITES "" CACHE STRING "Build only these Catch2 suites, and no examples or build checks")

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(warnings -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
add_compile_options(${warnings})

# Asio 1.22 does not find clang's coroutines by itself.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  string(APPEND CMAKE_CXX_FLAGS " -DASIO_HAS_CO_AWAIT -DASIO_HAS_STD_COROUTINE")
endif()

find_package(Catch2 REQUIRED)
add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC .)
target_link_libraries(test_main PUBLIC again::again Catch2::Catch2)
target_compile_definitions(test_main PUBLIC CATCH_MAJOR=${Catch2_VERSION_MAJOR})

# A suite is one Catch2 program, made of the sources in the folder of its name.
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "FOLDER" "PACKAGES;LIBRARIES;FLAGS")
  if(AGAIN_SUITES AND NOT name IN_LIST AGAIN_SUITES)
    return()
  endif()
  if(NOT suite_FOLDER)
    set(suite_FOLDER ${name})
  endif()
  foreach(package IN LISTS suite_PACKAGES)
    find_package(${package} REQUIRED)
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${suite_FOLDER}/*_test.cpp)
  add_executable(${name}_test ${sources})
  # As one translation unit, a suite compiles in a third of the time.
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${name}_test PRIVATE test_main ${suite_LIBRARIES})
  target_compile_options(${name}_test PRIVATE ${suite_FLAGS}
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>) # It takes the included sources for headers.
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_suite(core)
add_suite(allocation)
add_suite(fmt PACKAGES fmt LIBRARIES fmt::fmt)
add_suite(http)
add_suite(guards)
add_suite(fleet FLAGS -O2)
add_suite(asio)
if(AGAIN_SUITES) # Only by name, as CI does. An example covers Boost meanwhile.
  add_suite(boost_asio FOLDER asio FLAGS -DAGAIN_USE_BOOST_ASIO)
endif()
add_suite(redis LIBRARIES hiredis)
add_suite(curl PACKAGES CURL LIBRARIES CURL::libcurl)

if(NOT AGAIN_SUITES)
  separate_arguments(compile NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
  list(PREPEND compile ${CMAKE_CXX_COMPILER})
  add_subdirectory(build)
  add_subdirectory(examples)
endif()
