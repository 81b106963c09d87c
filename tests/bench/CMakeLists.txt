add_library(bench_parts OBJECT bench.c contest.c feed.c feed_weir.c main.c meter.c served.c ticks.c)
target_link_libraries(bench_parts PUBLIC client PkgConfig::SQLITE)

pkg_check_modules(BENCH_HTTP REQUIRED IMPORTED_TARGET libevent_extra libevent_core)
add_executable(weir_bench brokers.c changes.c cluster.c connectors.c fanout.c flows.c history.c idle.c ingest.c lag.c list.c load.c misses.c nodes.c orders.c outside.c packets.c)
set_target_properties(weir_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(weir_bench PRIVATE bench_parts client PkgConfig::BENCH_HTTP)

# Nothing else needs these libraries.
pkg_check_modules(BENCH_RIVALS QUIET IMPORTED_TARGET libpq hiredis)
if(BENCH_RIVALS_FOUND)
  file(GLOB rivals_sources CONFIGURE_DEPENDS rivals/*.c)
  add_executable(weir_rivals EXCLUDE_FROM_ALL ${rivals_sources})
  set_target_properties(weir_rivals PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(weir_rivals PRIVATE bench_parts client PkgConfig::BENCH_RIVALS)
endif()
