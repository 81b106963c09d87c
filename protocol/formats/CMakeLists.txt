weir_layer(formats STATIC json_check.c json_reader.c sql_json.c)
target_link_libraries(formats PUBLIC foundation PRIVATE PkgConfig::YAJL)
