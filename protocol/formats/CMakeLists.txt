file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(formats STATIC ${sources})
target_link_libraries(formats PUBLIC foundation PRIVATE PkgConfig::YAJL PkgConfig::ZLIB PkgConfig::LIBXML2)
