add_subdirectory(flow)

weir_layer(server STATIC http/access.c http/exchange.c http/json_events.c http/json_rows.c http/port.c http/request.c
           http/route_flows.c http/route_health.c http/route_ingest.c http/route_script.c http/route_socket.c http/route_sql.c
           http/route_watch.c http/socket_port.c http/socket_replies.c http/socket_request.c http/websocket.c
           net/calls.c net/client_port.c net/client_replies.c net/connection.c net/data_frames.c
           net/data_lines.c net/data_port.c net/listener.c net/peer.c query/upload.c
           query/wire_query.c server.c)
target_link_libraries(server PUBLIC flow notify
                      PRIVATE PkgConfig::LIBEVENT PkgConfig::LIBCRYPTO ${HTTP_PARSER_LIBRARY} ${WSLAY_LIBRARY})

file(GLOB script_parts CONFIGURE_DEPENDS console/weir/*.js)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_module.cmake)
add_custom_command(OUTPUT weir_js.c DEPENDS console/weir.js ${script_parts} ${embed} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DMODULE=${CMAKE_CURRENT_SOURCE_DIR}/console/weir -DNAME=console_weir_js
                           -DOUTPUT=weir_js.c -P ${embed})
target_sources(server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/weir_js.c)
