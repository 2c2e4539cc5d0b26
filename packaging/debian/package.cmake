# The .deb that `cpack` makes from a finished build.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "sinew runs a checkpoint exactly as LeRobot or its authors saved it, with no
Python and no conversion. Raw pixels, joint state and text go in, and actions
in the robot's units come out.

This package holds the program, the shared and static C libraries, and their
headers.")
set(SINEW_MAINTAINER "The sinew project" CACHE STRING "Of the .deb, as NAME <ADDRESS>")
set(CPACK_PACKAGE_CONTACT ${SINEW_MAINTAINER})

# Told of Makefiles, CPack would first build every target, even the tests.
set(CPACK_CMAKE_GENERATOR Ninja)

# ---- Dependencies ----

if(NOT CMAKE_CROSSCOMPILING)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
elseif(CMAKE_C_LIBRARY_ARCHITECTURE STREQUAL aarch64-linux-gnu AND SINEW_STATIC_DEPENDENCIES
       AND CMAKE_SYSROOT)
  # dpkg-shlibdeps knows only this machine's packages, so these are the needs in docs/boards.md.
  file(STRINGS ${CMAKE_SYSROOT}/usr/include/features.h glibc REGEX "^#define.__GLIBC_MINOR__")
  string(REGEX MATCH "[0-9]+" glibc "${glibc}")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.${glibc}), libcurl4 (>= 7.68)")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libmicrohttpd12 (>= 0.9.75)" libmsgpackc2 libnghttp2-14
                                      libprotobuf-c1 libwslay1 libzmq5)
  set(linked_in libjson-c5 libpcre2-8-0 libutf8proc2 libnettle8 libjpeg62-turbo libpng16-16 zlib1g
                libwebp7)
else()
  return()
endif()
list(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
list(JOIN CPACK_DEBIAN_PACKAGE_RECOMMENDS ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libjson-c-dev, libpcre2-dev, libutf8proc-dev, nettle-dev")

# ---- Control files ----

set(here ${CMAKE_CURRENT_LIST_DIR})
set(control ${generated}/control)
get_target_property(abi sinew_shared SOVERSION)
file(WRITE ${control}/shlibs "libsinew ${abi} sinew (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")

# Without these, CPack would add scripts of its own that run ldconfig a second time.
file(WRITE ${control}/postinst "#!/bin/sh\nset -e\n")
file(WRITE ${control}/postrm "#!/bin/sh\nset -e\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers ${control}/postinst
                                       ${control}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# ---- What Debian wants beyond an ordinary installation ----

set(debian COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ${here}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} ${debian})
foreach(package ${linked_in})
  install(FILES ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright
          DESTINATION ${CMAKE_INSTALL_DOCDIR}/linked-in RENAME ${package}.copyright ${debian})
endforeach()
install(FILES ${here}/lintian-overrides DESTINATION share/lintian/overrides RENAME sinew ${debian})
install(CODE "execute_process(COMMAND \"${here}/finish\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
                  RESULT_VARIABLE status)
  if(status)
    message(FATAL_ERROR \"${here}/finish failed\")
  endif()" ${debian})
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} sinew Unspecified /
                                 ${PROJECT_BINARY_DIR} sinew debian /)

include(CPack)
