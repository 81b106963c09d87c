weir_layer(cli STATIC arguments.c backup.c chart.c command.c connection.c demo.c demo_project.c display.c editor.c
           events.c grid.c help.c host.c input.c live_table.c load.c load_summary.c manual.c output.c password.c
           progress.c query.c report.c rest.c runner.c schema.c screen.c script.c serve.c shell.c signals.c sim.c sql.c
           staged_file.c status.c table.c terminal.c ticker.c user.c video_service.c view.c viewport.c watch.c)
target_link_libraries(cli PUBLIC client sim foundation Threads::Threads PkgConfig::LIBEDIT PkgConfig::LIBEVENT server
                      PRIVATE PkgConfig::LIBCURL)

add_executable(weir main.c)
target_link_libraries(weir PRIVATE cli)
set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
