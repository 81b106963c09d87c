add_subdirectory(flow)

file(GLOB sources CONFIGURE_DEPENDS *.c auth/*.c catalog/*.c cluster/*.c connect/*.c connect/*/*.c http/*.c net/*.c query/*.c)
list(FILTER sources EXCLUDE REGEX "/brokers/(mqtt|nats|kafka)[a-z_]*[.]c$")
set(nats_cluster_parts "backlog|barrier|cluster|copying|courier|election|follower|joining|leader|log_[a-z]+|nats_dial"
                       "nats_link|node|standing|survey")
list(JOIN nats_cluster_parts "|" nats_cluster_parts)
set(nats_cluster_sources ${sources})
list(FILTER nats_cluster_sources INCLUDE REGEX "/cluster/(${nats_cluster_parts})[.]c$")
list(REMOVE_ITEM sources ${nats_cluster_sources})
weir_layer(server STATIC ${sources})
target_link_libraries(server PUBLIC flow notify
                      PRIVATE PkgConfig::LIBEVENT PkgConfig::LIBCRYPTO ${HTTP_PARSER_LIBRARY} ${WSLAY_LIBRARY})
target_link_libraries(server PRIVATE PkgConfig::LIBSSL PkgConfig::LIBCURL PkgConfig::LIBSODIUM)
target_link_libraries(server PRIVATE sim PkgConfig::ZLIB)
add_subdirectory(connect/brokers)
if(WEIR_NATS)
  target_sources(server PRIVATE ${nats_cluster_sources})
  set_property(SOURCE cluster/without_nats.c APPEND PROPERTY COMPILE_DEFINITIONS WEIR_NATS)
endif()

file(GLOB script_parts CONFIGURE_DEPENDS console/weir/*.js)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_module.cmake)
add_custom_command(OUTPUT weir_js.c DEPENDS console/weir.js ${script_parts} ${embed} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DMODULE=${CMAKE_CURRENT_SOURCE_DIR}/console/weir -DNAME=console_weir_js
                           -DOUTPUT=weir_js.c -P ${embed})
target_sources(server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/weir_js.c)

file(GLOB_RECURSE app_files CONFIGURE_DEPENDS console/app/*)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_files.cmake)
add_custom_command(OUTPUT console_files.c DEPENDS ${app_files} ${embed} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/console/app -DOUTPUT=console_files.c
                           -P ${embed})
target_sources(server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/console_files.c)
