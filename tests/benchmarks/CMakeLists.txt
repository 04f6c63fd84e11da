set(AGAIN_PEERS "" CACHE PATH "A prefix that holds any of the AWS SDK, google-cloud-cpp and folly")

find_package(benchmark REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
include_directories(..)
link_libraries(again::again)

add_library(harness OBJECT main.cpp)
target_link_libraries(harness PUBLIC benchmark::benchmark)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
add_executable(ours ${sources})
target_link_libraries(ours PRIVATE harness CURL::libcurl fmt::fmt)

add_executable(live live.cpp)
target_link_libraries(live PRIVATE CURL::libcurl hiredis)

add_executable(downloads downloads.cpp)
add_executable(http_fetch ${PROJECT_SOURCE_DIR}/examples/http_fetch.cpp)
target_link_libraries(downloads PRIVATE CURL::libcurl fmt::fmt)
target_link_libraries(http_fetch PRIVATE CURL::libcurl fmt::fmt)

# Each peer is a program of its own, since they bring their own allocator and libraries.
function(add_peer name library)
  if(AGAIN_PEERS AND EXISTS ${AGAIN_PEERS}/lib/lib${library}.so)
    add_executable(${name} peers/${name}.cpp)
    target_include_directories(${name} SYSTEM PRIVATE ${AGAIN_PEERS}/include)
    target_compile_definitions(${name} PRIVATE GLOG_USE_GLOG_EXPORT)
    target_link_directories(${name} PRIVATE ${AGAIN_PEERS}/lib)
    target_link_libraries(${name} PRIVATE -l${library} ${ARGN})
  endif()
endfunction()

add_peer(aws aws-cpp-sdk-core harness)
add_peer(aws_live aws-cpp-sdk-core curl)
add_peer(google google_cloud_cpp_common harness)
add_peer(folly folly glog fmt harness)
