file(GLOB parts CONFIGURE_DEPENDS configs/*.c)
target_sources(${program} PRIVATE ${parts})
set_source_files_properties(${parts} PROPERTIES COMPILE_OPTIONS
                            $<$<BOOL:${SINEW_FUZZERS}>:-fno-sanitize=fuzzer-no-link>)

# See configs/edits.c.
foreach(reader json_open json_open_if_present yaml_open torch_open gguf_open safetensors_open
               json_field json_required)
  target_link_options(${program} PRIVATE LINKER:--wrap=${reader})
endforeach()
