# Each NAME_fuzz.c is a libFuzzer program. tools/fuzz.py runs it, from the inputs in NAME.seeds.
weir_layer(fuzz_support OBJECT decoding.c)
target_link_libraries(fuzz_support PUBLIC flow)
add_custom_target(fuzzers)

file(GLOB sources CONFIGURE_DEPENDS *_fuzz.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
