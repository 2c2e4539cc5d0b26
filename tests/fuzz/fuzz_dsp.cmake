# These stand in for the host's link and the DSP's threads, which the libraries then do not supply.
target_sources(${program} PRIVATE dsp/crew.c dsp/recording.c ../support/subject.c ../support/asking.c
                                  ../support/fixture_policy.c ../support/sound_commands.c)
target_link_libraries(${program} PRIVATE dsp_native)
target_link_options(${program} PRIVATE LINKER:--wrap=qurt_mem_cache_clean)
