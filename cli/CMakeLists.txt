weir_layer(cli STATIC arguments.c command.c display.c help.c host.c report.c serve.c signals.c terminal.c)
target_link_libraries(cli PUBLIC foundation Threads::Threads PkgConfig::LIBEDIT)

if(TARGET server)
  target_link_libraries(cli PUBLIC server)
  add_executable(weir main.c)
  target_link_libraries(weir PRIVATE cli)
  set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
