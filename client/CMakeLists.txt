weir_layer(client_objects OBJECT awaiter.c backoff.c blocking.c bookmark.c client.c collection.c copy.c endpoint.c
           feed.c follow.c heartbeat.c link.c link_dial.c link_socket.c load.c member.c outbox.c poller.c producer.c
           push.c receipt.c reconnect.c redial.c report.c request.c result.c resumer.c roaming.c row.c shortcut.c
           statement.c values.c vigil.c)
target_link_libraries(client_objects PUBLIC foundation)

# For this tree's own programs, which share base and protocol with it.
weir_layer(client STATIC $<TARGET_OBJECTS:client_objects>)
target_link_libraries(client PUBLIC foundation)

# libweir. Everything is compiled hidden, so only what weir.h declares is exported.
set(objects $<TARGET_OBJECTS:client_objects> $<TARGET_OBJECTS:base> $<TARGET_OBJECTS:protocol>)
add_library(weir_shared SHARED ${objects})
# The soname's number is not the release's: it changes only if programs would have to be built again.
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libweir.map)
set_target_properties(weir_shared PROPERTIES SOVERSION 0 VERSION ${PROJECT_VERSION} LINK_DEPENDS ${version_script})
target_link_options(weir_shared PRIVATE "LINKER:--version-script=${version_script}")

# Hidden symbols still clash in a static link, so the archive holds one object in which they are local.
set(merged ${CMAKE_CURRENT_BINARY_DIR}/libweir.o)
add_custom_command(
  OUTPUT ${merged}
  COMMAND ${CMAKE_LINKER} -r -o ${merged} ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
  DEPENDS client_objects base protocol ${objects}
  COMMAND_EXPAND_LISTS)
add_library(weir_static STATIC ${merged})

# Users see weir.h alone, and so do the examples.
configure_file(weir.h include/weir.h COPYONLY)
foreach(library weir_shared weir_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME weir LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_link_libraries(${library} PRIVATE PkgConfig::PROTOBUF_C PkgConfig::LIBSSL PkgConfig::LIBCRYPTO m)
endforeach()

foreach(example event_loop produce query watch)
  add_executable(example_${example} examples/${example}.c)
  set_target_properties(example_${example} PROPERTIES OUTPUT_NAME ${example} RUNTIME_OUTPUT_DIRECTORY examples)
  target_link_libraries(example_${example} PRIVATE weir_shared)
endforeach()
