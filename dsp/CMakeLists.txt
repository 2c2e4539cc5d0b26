# The DSP's programs, which need only clang and lld, and the same sources built for this machine.

set(SINEW_HEXAGON_COMPILER clang-19 CACHE STRING "A clang, 19 or later, for the DSP's programs")
set(SINEW_HEXAGON_LINKER ld.lld-19 CACHE STRING "An lld for the DSP's programs")

file(GLOB dsp_sources CONFIGURE_DEPENDS skel/*.c ops/*.c kernels/*.c wire/*.c)

# ---- For the DSP ----

# The compiler may not choose vector instructions of its own, as QEMU cannot verify them all.
# Most loops are short, so unrolling them costs packets, as does splitting unaligned loads in two.
set(hexagon_flags
    --target=hexagon -mhvx -mhvx-length=128b -mno-hvx-qfloat -std=c11 -O2 -G0 -ffreestanding
    -nostdlibinc -fvisibility=hidden -fno-math-errno -ffp-contract=off -fno-strict-aliasing
    -fno-stack-protector -fno-vectorize -fno-slp-vectorize -fno-unroll-loops
    -mllvm -hexagon-vector-combine=false ${warning_flags}
    -I${CMAKE_CURRENT_SOURCE_DIR})
set_property(GLOBAL PROPERTY hexagon_flags ${hexagon_flags})

# For clang-tidy, as the compile database has only the native build.
string(REPLACE ";" "\n" flag_lines "${hexagon_flags};-mv69;-I${PROJECT_SOURCE_DIR}/sim")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/lint/compile_flags.txt "${flag_lines}\n")

# Sets `result` to the objects of the sources that follow, which only one target may use.
function(compile_for_hexagon result version more_flags)
  get_property(flags GLOBAL PROPERTY hexagon_flags)
  set(objects)
  foreach(source ${ARGN})
    get_filename_component(source ${source} ABSOLUTE)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    set(object ${CMAKE_CURRENT_BINARY_DIR}/v${version}/${name}.o)
    get_filename_component(folder ${object} DIRECTORY)

    # Before CMake 3.20, make cannot read a compiler's list of headers.
    set(headers DEPFILE ${object}.d)
    if(CMAKE_VERSION VERSION_LESS 3.20)
      file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/dsp/*.h ${PROJECT_SOURCE_DIR}/sim/*.h)
    endif()
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
      COMMAND ${SINEW_HEXAGON_COMPILER} ${flags} -mv${version} ${more_flags} -MMD -MF ${object}.d
              -c ${source} -o ${object}
      COMMENT ""
      DEPENDS ${source} ${headers})
    list(APPEND objects ${object})
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

# A DSP's loader takes just two segments, each aligned to 4 KiB.
set(skels)
foreach(version 68 69)
  set(skel libsinew_v${version}_skel.so)
  compile_for_hexagon(objects ${version} -fPIC ${dsp_sources})
  add_custom_command(
    OUTPUT ${skel}
    COMMAND ${SINEW_HEXAGON_LINKER} -shared -Bsymbolic --hash-style=sysv -z max-page-size=4096
            -z norelro --no-rosegment -z separate-loadable-segments -soname ${skel} ${objects}
            -o ${skel}
    DEPENDS ${objects})
  list(APPEND skels ${skel})
endforeach()
add_custom_target(hexagon DEPENDS ${skels})

# ---- For this machine, with the kernels' scalar definitions ----

list(FILTER dsp_sources EXCLUDE REGEX "/freestanding\\.c$")
add_library(dsp_native_objects OBJECT ${dsp_sources})
target_include_directories(dsp_native_objects PRIVATE .)
target_compile_options(dsp_native_objects PRIVATE -fno-strict-aliasing)
if(NOT SINEW_SANITIZERS)
  target_compile_options(dsp_native_objects PRIVATE -O3)
endif()

# Only tests run this build, on the machine that made it, and AVX2 makes them several times faster.
if(NOT CMAKE_CROSSCOMPILING)
  include(CheckCSourceRuns)
  check_c_source_runs("int main(void) { return !__builtin_cpu_supports(\"avx2\"); }" HAS_AVX2)
  if(HAS_AVX2)
    target_compile_options(dsp_native_objects PRIVATE -mavx2)
  endif()
endif()

add_library(dsp_native STATIC $<TARGET_OBJECTS:dsp_native_objects> $<TARGET_OBJECTS:native_firmware>)
target_include_directories(dsp_native INTERFACE .)
target_link_libraries(dsp_native INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
