weir_layer(sim STATIC feeder.c options.c pace.c packet_plan.c packets.c replay.c sensors.c series.c sim.c
           stocks.c target.c unreadable.c video.c)
target_link_libraries(sim PUBLIC client PRIVATE formats Threads::Threads)
