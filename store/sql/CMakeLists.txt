file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(sql STATIC ${sources})
target_link_libraries(sql PUBLIC foundation)
