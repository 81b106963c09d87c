find_program(PROTOC_C protoc-c REQUIRED)
foreach(name weir nodes)
  add_custom_command(
    OUTPUT ${name}.pb-c.c ${name}.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} ${name}.proto
    DEPENDS ${name}.proto)
endforeach()

weir_layer(protocol OBJECT frame.c rows.c tls.c ${CMAKE_CURRENT_BINARY_DIR}/weir.pb-c.c)
target_link_libraries(protocol PUBLIC base PkgConfig::PROTOBUF_C PkgConfig::LIBSSL PkgConfig::LIBCRYPTO)

# Apart from the rest, so that libweir does not hold it.
weir_layer(node_protocol STATIC ${CMAKE_CURRENT_BINARY_DIR}/nodes.pb-c.c)
target_link_libraries(node_protocol PUBLIC foundation)
add_dependencies(node_protocol protocol)

add_subdirectory(formats)
