weir_layer(base OBJECT arena.c base64.c batch.c buffer.c clock.c error.c exact_sum.c hash.c instant.c json.c
           number.c quantity.c records.c sequence.c text.c time_zone.c type.c value.c)
target_include_directories(base PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(base PUBLIC m)

# The parts that only a server needs, kept out of libweir.
weir_layer(runtime STATIC disk.c log.c role.c workers.c)
target_link_libraries(runtime PUBLIC foundation Threads::Threads)
