# fuzz_NAME.c becomes the program fuzz_NAME, and the target `fuzzers` builds them all. They link only
# with SINEW_FUZZERS, but every build describes them, for the linters.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The part of the tests' support that makes files.
set(borrowed converted fixture fixture_edit fixture_weights gguf_draft language_fixture temporary
             thin_file zip_draft)
list(TRANSFORM borrowed REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/tests/support/\\1.c")
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support STATIC ${support_sources} ${borrowed})
target_include_directories(fuzz_support PUBLIC .. ../../apps)
target_compile_definitions(fuzz_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(fuzz_support PUBLIC internals PkgConfig::CMOCKA)

if(SINEW_FUZZERS)
  # See support/exact_sizes.c. Only libFuzzer refers to the frame, and too late for the linker.
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer LINKER:-u,LLVMFuzzerInitialize
                      LINKER:--wrap=file_map,--wrap=file_unmap,--wrap=file_release_pages
                      LINKER:--wrap=region_allocate)

  # The branches of these would only slow a fuzzer, and mislead it.
  file(GLOB_RECURSE unguided ${PROJECT_SOURCE_DIR}/src/kernels/*.c ${PROJECT_SOURCE_DIR}/dsp/kernels/*.c
       ${PROJECT_SOURCE_DIR}/tests/support/*.c support/*.c)
  set_property(SOURCE ${unguided} DIRECTORY . .. ../.. ../../dsp
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)

  # These loop over numbers, where showing libFuzzer each comparison takes most of the time.
  file(GLOB numeric ${PROJECT_SOURCE_DIR}/src/backend/cpu/*.c ${PROJECT_SOURCE_DIR}/src/image/*.c
       ${PROJECT_SOURCE_DIR}/src/base/*.c)
  list(FILTER numeric EXCLUDE REGEX "/decode[a-z_]*\\.c$")
  set_property(SOURCE ${numeric} DIRECTORY ../..
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
endif()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${sources})
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE fuzz_support)
  add_dependencies(fuzzers ${program})

  # For a program that needs more sources or libraries.
  include(${CMAKE_CURRENT_SOURCE_DIR}/${program}.cmake OPTIONAL)
endforeach()
