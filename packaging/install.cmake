# What `cmake --install` puts under a prefix.

include(GNUInstallDirs)

install(TARGETS sinew sinew_shared sinew_static)
install(DIRECTORY include/ TYPE INCLUDE)
