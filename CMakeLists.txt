cmake_minimum_required(VERSION 3.16)

file(STRINGS include/sinew.h version_line REGEX "^#define SINEW_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(sinew VERSION ${version} LANGUAGES C
        DESCRIPTION "Runs robot policies and language models on a CPU or a Hexagon NPU")

option(SINEW_TESTS "Build the tests (needs cmocka)" ON)
option(SINEW_EXAMPLES "Build the demo (needs giflib)" ON)
option(SINEW_STATIC_DEPENDENCIES "Need no shared library but libc and libcurl" OFF)
option(SINEW_FUZZERS "Instrument everything for the fuzzers (needs clang)" OFF)
option(SINEW_WARNINGS_AS_ERRORS "Stop at a warning" OFF)
set(SINEW_TEST_FILTER "" CACHE STRING "Build only the test programs whose names match")
set(SINEW_SANITIZERS "" CACHE STRING "For -fsanitize, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# A contracted multiply-add rounds differently, and results must not depend on the compiler.
add_compile_options(-ffp-contract=off -fno-math-errno)
set(warning_flags -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND warning_flags -Wno-enum-float-conversion) # an enum here is often a plain constant
endif()
if(SINEW_WARNINGS_AS_ERRORS)
  list(APPEND warning_flags -Werror)
endif()
add_compile_options(${warning_flags})
if(SINEW_FUZZERS)
  set(SINEW_SANITIZERS address,undefined)
endif()
if(SINEW_SANITIZERS)
  add_compile_options(-O2 -g1 -fsanitize=${SINEW_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SINEW_SANITIZERS})
endif()
if(SINEW_FUZZERS)
  # clang's check of pointers objects to the end of an empty array, NULL + 0.
  add_compile_options(-O1 -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
  add_compile_options(-Wno-error) # the ordinary build judges warnings
  add_compile_definitions(__SANITIZE_ADDRESS__=1) # as GCC does
  add_link_options(-fuse-ld=lld)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(usual_suffixes ${CMAKE_FIND_LIBRARY_SUFFIXES})
if(SINEW_STATIC_DEPENDENCIES)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  add_link_options(LINKER:--exclude-libs,ALL)
endif()
pkg_check_modules(ENGINE REQUIRED IMPORTED_TARGET json-c>=0.15 libpcre2-8 libutf8proc nettle)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libjpeg libpng zlib libwebp)
set(CMAKE_FIND_LIBRARY_SUFFIXES ${usual_suffixes})
set(engine_libraries PkgConfig::ENGINE Threads::Threads m ${CMAKE_DL_LIBS})

# ---- The library ----

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.c dsp/wire/*.c)

# The library takes raw frames, so only programs link the image codecs.
file(GLOB codec_sources CONFIGURE_DEPENDS src/image/decode*.c)
list(REMOVE_ITEM engine_sources ${codec_sources})

# Only the kernels get instruction-set flags. They are chosen at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set_source_files_properties(src/kernels/avx2/kernels.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(src/kernels/avx512/kernels.c
                              PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mfma")
else()
  list(FILTER engine_sources EXCLUDE REGEX "/kernels/avx[0-9]+/")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set_source_files_properties(src/kernels/neon/plain.c PROPERTIES COMPILE_OPTIONS -mtune=cortex-a53)
  set_source_files_properties(src/kernels/neon/dot.c PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
  set_source_files_properties(src/kernels/neon/i8mm.c PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+i8mm)
else()
  list(FILTER engine_sources EXCLUDE REGEX "/kernels/neon/")
endif()

add_library(engine OBJECT ${engine_sources})
target_include_directories(engine PUBLIC include src dsp)
target_link_libraries(engine PUBLIC ${engine_libraries})

add_library(sinew_shared SHARED $<TARGET_OBJECTS:engine>)
set_target_properties(sinew_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# Internal names such as `add` would clash with a program's own, so they are made local.
add_custom_command(
  OUTPUT sinew.o
  COMMAND ${CMAKE_LINKER} -r -o sinew.o $<TARGET_OBJECTS:engine>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden sinew.o
  DEPENDS engine $<TARGET_OBJECTS:engine>
  COMMAND_EXPAND_LISTS)
add_library(sinew_static STATIC sinew.o)

foreach(library sinew_shared sinew_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME sinew LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${engine_libraries}>")
endforeach()

# Once installed, the static library names its dependencies without this machine's paths.
set(static_link_flags ${ENGINE_STATIC_LIBRARIES} m ${CMAKE_DL_LIBS})
list(TRANSFORM static_link_flags PREPEND -l)
list(APPEND static_link_flags -pthread)
list(REMOVE_DUPLICATES static_link_flags)
target_link_libraries(sinew_static INTERFACE "$<INSTALL_INTERFACE:${static_link_flags}>")

# For programs of this project, which may also use base, format and image.
add_library(internals STATIC $<TARGET_OBJECTS:engine> ${codec_sources})
target_include_directories(internals PUBLIC include src dsp)
target_link_libraries(internals PUBLIC ${engine_libraries} PkgConfig::CODECS)

# ---- The NPU's programs, and its stand-ins ----

add_subdirectory(dsp EXCLUDE_FROM_ALL)
add_subdirectory(sim EXCLUDE_FROM_ALL)

# ---- Programs ----

# Only the program downloads, so the library links no network code.
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.68)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS apps/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/cli/serve[a-z_]*\\.c$")
add_library(cli OBJECT ${cli_sources})
target_include_directories(cli PUBLIC apps)
target_link_libraries(cli PUBLIC internals PkgConfig::CURL)

add_subdirectory(apps/server)

# The server's libraries cannot be linked in, and a board that does not serve should not need them.
set(serving_program sinew)
if(SINEW_STATIC_DEPENDENCIES)
  set(serving_program sinew-server)
  add_executable(sinew apps/cli/serve_elsewhere.c)
  target_link_libraries(sinew PRIVATE cli)
endif()
add_executable(${serving_program} apps/cli/serve.c)
target_link_libraries(${serving_program} PRIVATE cli server)

if(SINEW_EXAMPLES)
  file(GLOB tabletop_sources CONFIGURE_DEPENDS examples/tabletop/*.c)
  add_executable(tabletop ${tabletop_sources})
  target_link_libraries(tabletop PRIVATE sinew_static gif m)
endif()

# ---- A wheel, or an installation ----

if(SKBUILD)
  add_subdirectory(python)
else()
  include(packaging/install.cmake)
endif()

# ---- Tests ----

if(SINEW_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
  add_subdirectory(tests/install)
  add_subdirectory(bench)
endif()
