pkg_check_modules(LIBEVENT_URI REQUIRED IMPORTED_TARGET libevent_extra libevent_core)

file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(sql STATIC ${sources})
target_link_libraries(sql PUBLIC foundation PRIVATE PkgConfig::LIBEVENT_URI)
