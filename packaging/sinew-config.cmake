# For find_package(sinew). It defines sinew::sinew, the shared library, and sinew::sinew_static.
include("${CMAKE_CURRENT_LIST_DIR}/sinew-targets.cmake")
