pkg_check_modules(CUNIT IMPORTED_TARGET cunit)
if(CUNIT_FOUND)
  add_subdirectory(unit)
endif()
add_subdirectory(bench)
add_subdirectory(fuzz)

add_executable(client_driver system/client_driver.c)
target_link_libraries(client_driver PRIVATE weir_shared)
