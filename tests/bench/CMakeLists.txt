pkg_check_modules(BENCH_HTTP REQUIRED IMPORTED_TARGET libevent_extra libevent_core)
add_executable(weir_bench bench.c brokers.c changes.c cluster.c connectors.c fanout.c flows.c history.c ingest.c lag.c load.c main.c misses.c nodes.c orders.c outside.c packets.c served.c ticks.c)
set_target_properties(weir_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(weir_bench PRIVATE client PkgConfig::SQLITE PkgConfig::BENCH_HTTP)
