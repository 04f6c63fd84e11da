cmake_minimum_required(VERSION 3.21)

file(STRINGS include/again/version.hpp version REGEX "^#define")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(again VERSION ${version} DESCRIPTION "Header-only C++20 retry and backoff" LANGUAGES CXX)

option(AGAIN_BUILD_TESTS "Build the tests and examples" OFF)
option(AGAIN_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(AGAIN_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})

find_package(Threads REQUIRED)

add_library(again INTERFACE)
add_library(again::again ALIAS again)
target_include_directories(again INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(again INTERFACE cxx_std_20)
target_link_libraries(again INTERFACE Threads::Threads)

if(AGAIN_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/again)

  install(DIRECTORY include/ TYPE INCLUDE)
  install(FILES LICENSE TYPE DOC)
  install(TARGETS again EXPORT again-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT again-targets NAMESPACE again:: DESTINATION ${package_dir})

  file(CONFIGURE OUTPUT again-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/again-targets.cmake")
]])
  write_basic_package_version_file(again-config-version.cmake
    COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(FILES ${PROJECT_BINARY_DIR}/again-config.cmake
    ${PROJECT_BINARY_DIR}/again-config-version.cmake DESTINATION ${package_dir})

  # Relative to the .pc file, so that the prefix can be chosen or moved after configuring.
  file(RELATIVE_PATH headers
    ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  file(CONFIGURE OUTPUT again.pc @ONLY CONTENT [[
Name: again
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@headers@ -pthread
Libs: -pthread
]])
  install(FILES ${PROJECT_BINARY_DIR}/again.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
endif()

if(AGAIN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(AGAIN_BUILD_BENCHMARKS)
  add_subdirectory(tests/benchmarks)
endif()
