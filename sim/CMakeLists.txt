# Two stand-ins for libcdsprpc.so: hexagon-native/, and hexagon-sim/, which runs the shipped
# programs under QEMU. See docs/stand-in.md.

set(native_folder ${PROJECT_BINARY_DIR}/hexagon-native)
set(qemu_folder ${PROJECT_BINARY_DIR}/hexagon-sim)
include_directories(. ../dsp)

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
function(add_driver target folder prefers_qemu)
  add_library(${target} SHARED ${driver_sources})
  target_compile_definitions(${target} PRIVATE PREFERS_QEMU=${prefers_qemu})
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cdsprpc LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

# ---- Native ----

add_driver(native_driver ${native_folder} false)

# Tests that call the DSP's code directly link this too.
add_library(native_firmware OBJECT shell/firmware.c native/system.c)
target_link_libraries(native_firmware PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_executable(native_shell native/main.c shell/serve.c shell/optional.c)
add_executable(native_bare_shell native/main.c shell/serve.c)
foreach(target native_shell native_bare_shell)
  string(REPLACE "native_" "" name ${target})
  string(REPLACE "_" "-" name ${name})
  target_link_libraries(${target} PRIVATE native_firmware)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} ENABLE_EXPORTS ON
                                             RUNTIME_OUTPUT_DIRECTORY ${native_folder})
endforeach()

add_library(native_skel MODULE $<TARGET_OBJECTS:dsp_native_objects>)
set_target_properties(native_skel PROPERTIES OUTPUT_NAME sinew_v69_skel LINKER_LANGUAGE C
                                             LIBRARY_OUTPUT_DIRECTORY ${native_folder})
add_custom_command(TARGET native_skel POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E copy libsinew_v69_skel.so libsinew_v68_skel.so
                   WORKING_DIRECTORY ${native_folder})

add_custom_target(hexagon_native)
add_dependencies(hexagon_native native_driver native_shell native_bare_shell native_skel)

# ---- QEMU ----

add_driver(qemu_driver ${qemu_folder} true)

file(GLOB guest_sources CONFIGURE_DEPENDS qemu/*.c)
compile_for_hexagon(bare_objects 68 "-I${CMAKE_CURRENT_SOURCE_DIR}" ${guest_sources}
                    shell/serve.c shell/firmware.c ../dsp/skel/freestanding.c)
compile_for_hexagon(optional_objects 68 "-I${CMAKE_CURRENT_SOURCE_DIR}" shell/optional.c)

set(skels ${PROJECT_BINARY_DIR}/dsp/libsinew_v68_skel.so ${PROJECT_BINARY_DIR}/dsp/libsinew_v69_skel.so)
add_custom_command(
  OUTPUT ${qemu_folder}/shell ${qemu_folder}/bare-shell
  COMMAND ${CMAKE_COMMAND} -E make_directory ${qemu_folder}
  COMMAND ${SINEW_HEXAGON_LINKER} -static ${bare_objects} ${optional_objects} -o ${qemu_folder}/shell
  COMMAND ${SINEW_HEXAGON_LINKER} -static ${bare_objects} -o ${qemu_folder}/bare-shell
  DEPENDS ${bare_objects} ${optional_objects})
add_custom_target(hexagon_sim
                  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${skels} ${qemu_folder}
                  DEPENDS ${qemu_folder}/shell ${qemu_folder}/bare-shell)
add_dependencies(hexagon_sim hexagon qemu_driver)
