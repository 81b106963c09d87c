weir_layer(server STATIC http/access.c http/exchange.c http/json_events.c http/json_rows.c http/port.c http/request.c
           http/route_health.c http/route_ingest.c http/route_sql.c http/route_watch.c
           net/calls.c net/client_port.c net/client_replies.c net/connection.c net/data_frames.c
           net/data_lines.c net/data_port.c net/listener.c net/peer.c query/upload.c
           query/wire_query.c server.c)
target_link_libraries(server PUBLIC notify PRIVATE PkgConfig::LIBEVENT ${HTTP_PARSER_LIBRARY})
