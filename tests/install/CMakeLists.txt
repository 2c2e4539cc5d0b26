# A program that links a sanitized library would need the same flags.
if(NOT SINEW_SANITIZERS AND NOT CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  foreach(name prefix deb)
    add_test(NAME install/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR})
    set_tests_properties(install/${name} PROPERTIES SKIP_RETURN_CODE 77
                                                    ENVIRONMENT "CC=${CMAKE_C_COMPILER}")
  endforeach()
endif()
