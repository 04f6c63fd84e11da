# A project that gets again through CPM.cmake, a copy of which goes beside this file.
# Set AGAIN_URL to where you keep again, and GIT_TAG to a commit.
cmake_minimum_required(VERSION 3.21)
project(user CXX)

include(CPM.cmake)
CPMAddPackage(NAME again GIT_REPOSITORY ${AGAIN_URL} GIT_TAG main)

add_executable(user quickstart.cpp)
target_link_libraries(user PRIVATE again::again)
