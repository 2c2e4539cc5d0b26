# What `cmake --install` puts under a prefix. No file names the prefix, so the result can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/packaging)
file(MAKE_DIRECTORY ${generated})

# ---- Programs, libraries and headers ----

set(programs sinew ${serving_program})
list(REMOVE_DUPLICATES programs)
install(TARGETS ${programs})
install(TARGETS sinew_shared sinew_static EXPORT sinew INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN *.h)

# They are the same for every host, so lib64 and lib/ARCH do not apply. fastrpc_load.c looks here.
set(npu_folder lib/sinew)
set(SINEW_NPU_PROGRAMS ${PROJECT_BINARY_DIR}/dsp CACHE PATH "Holds the NPU's programs, if they are built")
install(CODE "file(GLOB npu_programs \"${SINEW_NPU_PROGRAMS}/libsinew_v*_skel.so\")
  if(npu_programs)
    file(INSTALL \${npu_programs} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${npu_folder}\"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  endif()")

# ---- pkg-config and find_package ----

file(RELATIVE_PATH up_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/)
string(REGEX REPLACE "/$" "" up_to_prefix ${up_to_prefix})
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_PREFIX}/ ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH header_folder ${CMAKE_INSTALL_PREFIX}/ ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_link_flags " " private_libraries)
configure_file(packaging/sinew.pc.in ${generated}/sinew.pc @ONLY)
install(FILES ${generated}/sinew.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sinew)
set_target_properties(sinew_shared PROPERTIES EXPORT_NAME sinew)
install(EXPORT sinew NAMESPACE sinew:: FILE sinew-targets.cmake DESTINATION ${package_folder})

# A program keeps working with every later release.
write_basic_package_version_file(${generated}/sinew-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES packaging/sinew-config.cmake ${generated}/sinew-config-version.cmake
        DESTINATION ${package_folder})

# ---- Manuals ----

# The man page is the program's own help, so a cross build has to run it under an emulator.
set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
if(CMAKE_CROSSCOMPILING AND CMAKE_SYSROOT AND NOT emulator)
  find_program(QEMU qemu-${CMAKE_SYSTEM_PROCESSOR})
  if(QEMU)
    set(libraries lib/${CMAKE_LIBRARY_ARCHITECTURE})
    set(emulator ${QEMU} -L ${CMAKE_SYSROOT}
        -E LD_LIBRARY_PATH=${CMAKE_SYSROOT}/${libraries}:${CMAKE_SYSROOT}/usr/${libraries})
  endif()
endif()

if(CMAKE_CROSSCOMPILING AND NOT emulator)
  message(WARNING "There will be no man page without QEMU or a CMAKE_CROSSCOMPILING_EMULATOR")
else()
  set(man_sources ${PROJECT_SOURCE_DIR}/packaging/man-page ${PROJECT_SOURCE_DIR}/packaging/sinew.1.in)
  set_property(TARGET sinew APPEND PROPERTY LINK_DEPENDS ${man_sources})
  add_custom_command(TARGET sinew POST_BUILD VERBATIM
                     COMMAND ${PROJECT_SOURCE_DIR}/packaging/man-page ${generated}/sinew.1
                             ${emulator} $<TARGET_FILE:sinew>)
  foreach(program ${programs})
    install(FILES ${generated}/sinew.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME ${program}.1)
  endforeach()
endif()

install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY examples/minimal DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# CPack's settings belong to the outermost project.
if(PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  include(packaging/debian/package.cmake)
endif()
