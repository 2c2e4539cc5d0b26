file(GLOB ceilings_sources CONFIGURE_DEPENDS ceilings/*.c)
add_executable(ceilings ${ceilings_sources} ../apps/cli/json_writer.c ../apps/cli/bench/measures.c)
target_include_directories(ceilings PRIVATE ../apps)
target_link_libraries(ceilings PRIVATE internals)
set_target_properties(ceilings PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(bench_serving EXCLUDE_FROM_ALL serving/main.c ../apps/cli/bench/measures.c)
target_link_libraries(bench_serving PRIVATE test_clients)
add_dependencies(bench_serving sinew)

add_executable(bench_stream EXCLUDE_FROM_ALL stream.c ../apps/cli/bench/measures.c)
target_include_directories(bench_stream PRIVATE ../apps)
target_link_libraries(bench_stream PRIVATE internals)

add_executable(bench_scaling EXCLUDE_FROM_ALL scaling.c)
target_include_directories(bench_scaling PRIVATE ../apps)
target_link_libraries(bench_scaling PRIVATE test_support)

find_package(Python3 3.10 QUIET)
if(Python3_FOUND)
  add_test(NAME bench/report
           COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/bench/check_report.py)
endif()
