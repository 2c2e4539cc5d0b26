# Gives a fuzzer the server, and the tests' clients without the rest of their support.
if(NOT TARGET fuzz_rig)
  set(tests ${PROJECT_SOURCE_DIR}/tests)
  file(GLOB rig_sources CONFIGURE_DEPENDS ${tests}/fuzz/server/*.c ${tests}/server/clients/*.c)
  add_library(fuzz_rig STATIC ${rig_sources} ${tests}/support/caller.c ${tests}/support/program.c
              ${tests}/support/fixture_policy.c ${PROJECT_SOURCE_DIR}/examples/tabletop/world.c)
  target_include_directories(fuzz_rig PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(fuzz_rig PUBLIC fuzz_support server PkgConfig::CURL)
  if(SINEW_FUZZERS)
    target_compile_options(fuzz_rig PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
endif()
target_link_libraries(${program} PRIVATE fuzz_rig)
