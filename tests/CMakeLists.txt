pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  # Emulated instructions are too slow for sanitizers.
  file(GLOB simde_sources CONFIGURE_DEPENDS support/simde/*.c)
  set_source_files_properties(${simde_sources} PROPERTIES COMPILE_OPTIONS
                              "-O1;-fno-sanitize=all;-mavx2;-mfma;-mf16c;-Wno-psabi")
  list(APPEND support_sources ${simde_sources})
endif()
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ../sim)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(test_support PUBLIC internals dsp_native PkgConfig::CMOCKA)
add_dependencies(test_support hexagon_native)

# Only the tests that serve link the server's libraries.
file(GLOB client_sources CONFIGURE_DEPENDS server/clients/*.c)
add_library(test_clients STATIC ${client_sources} ../examples/tabletop/world.c)
target_include_directories(test_clients PRIVATE ../examples)
target_link_libraries(test_clients PUBLIC test_support server PkgConfig::CURL)

# tests/AREA/test_NAME.c becomes the program tests/test_NAME and the test AREA/NAME.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${test_sources})
  get_filename_component(program ${source} NAME_WE)
  string(REGEX REPLACE "test_(.*)\\.c$" "\\1" name ${source})
  if(SINEW_TEST_FILTER AND NOT name MATCHES "${SINEW_TEST_FILTER}")
    continue()
  endif()
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support)
  if(name MATCHES "^(server|promises)/")
    target_link_libraries(${program} PRIVATE test_clients)
  endif()
  add_dependencies(${program} sinew)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
                       "TSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/server/tsan.supp'")
endforeach()

add_executable(digests EXCLUDE_FROM_ALL digests.c)
target_link_libraries(digests PRIVATE test_support)

# Sanitizers add names of their own.
if(NOT SINEW_SANITIZERS)
  add_test(NAME library/exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh
                                        ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR})
  add_test(NAME library/imports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/imports.sh
                                        ${PROJECT_BINARY_DIR}/libsinew.a)
  add_test(NAME promises/library COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/promises/library.sh)
  add_test(NAME promises/flags
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/promises/flags.sh ${PROJECT_BINARY_DIR})
  add_test(NAME docs/manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh)
endif()

if(SINEW_EXAMPLES)
  add_test(NAME examples/tabletop
           COMMAND tabletop ${PROJECT_SOURCE_DIR}/examples/tabletop/policy --require 90)
  if(NOT SINEW_SANITIZERS)
    add_test(NAME stream/tabletop
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/stream/tabletop.sh ${PROJECT_BINARY_DIR})
    add_test(NAME examples/npu_tabletop
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/npu_tabletop.sh ${PROJECT_BINARY_DIR})
  endif()
endif()
