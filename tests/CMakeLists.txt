pkg_check_modules(CUNIT IMPORTED_TARGET cunit)
if(CUNIT_FOUND)
  add_subdirectory(unit)
endif()
add_subdirectory(bench)
add_subdirectory(fuzz)

add_executable(client_driver system/client_driver.c)
target_link_libraries(client_driver PRIVATE weir_shared)

# Built with its release's own weir.h, which lies beside it, and run with today's library.
add_executable(client_of_0.1 fixtures/release-0.1/client.c)
target_link_libraries(client_of_0.1 PRIVATE weir_shared)
