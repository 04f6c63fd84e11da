find_package(benchmark REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
add_executable(ours main.cpp ${sources})
target_include_directories(ours PRIVATE ..)
target_link_libraries(ours PRIVATE again::again benchmark::benchmark CURL::libcurl fmt::fmt)
