find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/weir.pb-c)
add_custom_command(
  OUTPUT ${generated}.c ${generated}.h
  COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} weir.proto
  DEPENDS weir.proto)

weir_layer(protocol OBJECT frame.c rows.c tls.c ${generated}.c)
target_link_libraries(protocol PUBLIC base PkgConfig::PROTOBUF_C PkgConfig::LIBSSL PkgConfig::LIBCRYPTO)

add_subdirectory(formats)
