add_executable(weir_bench bench.c changes.c fanout.c flows.c history.c ingest.c load.c main.c misses.c orders.c packets.c served.c ticks.c)
set_target_properties(weir_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(weir_bench PRIVATE client PkgConfig::SQLITE)
