# What the wheel holds beside the Python sources. Only scikit-build-core reads this.

# A wheel cannot hold the links to a versioned name.
set_property(TARGET sinew_shared PROPERTY VERSION)
set_property(TARGET sinew_shared PROPERTY SOVERSION)

add_custom_target(python_package)
add_dependencies(python_package sinew sinew_shared ${serving_program})
install(TARGETS sinew_shared LIBRARY DESTINATION sinew)
install(TARGETS sinew RUNTIME DESTINATION sinew)
if(NOT serving_program STREQUAL "sinew")
  install(TARGETS ${serving_program} RUNTIME DESTINATION sinew)
endif()

# The library and the program look for the NPU's programs in their own folder.
find_program(hexagon_compiler ${SINEW_HEXAGON_COMPILER})
find_program(hexagon_linker ${SINEW_HEXAGON_LINKER})
if(hexagon_compiler AND hexagon_linker)
  add_dependencies(python_package hexagon)
  install(FILES ${PROJECT_BINARY_DIR}/dsp/libsinew_v68_skel.so
                ${PROJECT_BINARY_DIR}/dsp/libsinew_v69_skel.so DESTINATION sinew)
else()
  message(STATUS "Leaving out the NPU's programs, which need ${SINEW_HEXAGON_COMPILER} and "
                 "${SINEW_HEXAGON_LINKER}")
endif()
