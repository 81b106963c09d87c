weir_layer(sql STATIC expression.c parameters.c rewrite.c script.c select.c span.c token.c)
target_link_libraries(sql PUBLIC foundation)
