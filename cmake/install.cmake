# What `cmake --install` and `cpack` deliver. Every destination is relative to the prefix.
install(TARGETS weir RUNTIME DESTINATION bin)
install(TARGETS weir_shared weir_static LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(FILES client/weir.h DESTINATION include)
install(FILES protocol/weir.proto DESTINATION share/weir)
install(FILES LICENSE DESTINATION share/doc/weir)
install(FILES server/console/app/vendor/uplot/LICENSE DESTINATION share/doc/weir RENAME LICENSE.uPlot)
install(FILES cmake/weir.service DESTINATION lib/systemd/system)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:weir>\" help --man COMMAND gzip -9n
                              OUTPUT_FILE \"${PROJECT_BINARY_DIR}/weir.1.gz\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${PROJECT_BINARY_DIR}/weir.1.gz DESTINATION share/man/man1)
configure_file(cmake/weir.pc.in weir.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weir.pc DESTINATION lib/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Weir authors")
set(CPACK_PACKAGE_DESCRIPTION "The server, its command line and the client library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libprotobuf-c-dev) # for linking libweir.a

# Debian's tools work out the dependencies. Without them, the package gets those of Debian 12.
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
find_program(FILE_COMMAND file)
if(DPKG_SHLIBDEPS AND FILE_COMMAND)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libcurl4, libedit2, libevent-core-2.1-7, libevent-extra-2.1-7, \
libhttp-parser2.9, libprotobuf-c1, libsqlite3-0, libssl3, libwslay1, libxml2, libyajl2, zlib1g, libmosquitto1, \
libnats3.4, librdkafka1, libsodium23")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS tzdata)
include(CPack)
