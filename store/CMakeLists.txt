add_subdirectory(sql)

file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(store STATIC ${sources})
target_link_libraries(store PUBLIC sql formats runtime node_protocol PRIVATE PkgConfig::SQLITE)
target_compile_definitions(store PRIVATE SQLITE_ENABLE_PREUPDATE_HOOK)
