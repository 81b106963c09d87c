file(GLOB steps CONFIGURE_DEPENDS run/*.c steps/*.c steps/aggregate/*.c)
weir_layer(flow STATIC backlog.c binding.c building.c calculation.c definition.c encoding.c outlet.c pipeline.c saved.c
           samples.c schema.c state.c step.c steps.c syntax.c target.c typing.c ${steps})
target_link_libraries(flow PUBLIC store)
