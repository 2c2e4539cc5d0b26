include(${CMAKE_CURRENT_LIST_DIR}/server/rig.cmake)
