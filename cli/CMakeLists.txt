weir_layer(cli STATIC arguments.c backup.c chart.c command.c connection.c demo.c display.c editor.c events.c grid.c help.c
           host.c input.c live_table.c load.c output.c progress.c query.c report.c runner.c schema.c screen.c script.c
           serve.c shell.c signals.c sim.c sql.c staged_file.c status.c table.c terminal.c ticker.c view.c viewport.c
           manual.c demo_project.c password.c rest.c user.c video_service.c watch.c)
target_link_libraries(cli PUBLIC client sim foundation Threads::Threads PkgConfig::LIBEDIT PkgConfig::LIBEVENT)

target_link_libraries(cli PUBLIC server PRIVATE PkgConfig::LIBCURL)
add_executable(weir main.c)
target_link_libraries(weir PRIVATE cli)
set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
