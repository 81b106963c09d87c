weir_layer(unit STATIC unit.c)
target_link_libraries(unit PUBLIC foundation PkgConfig::CUNIT)

# Each LAYER/NAME_test.c is a program that links that layer.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source ${sources})
  get_filename_component(layer ${source} DIRECTORY)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${layer}_${name} ${source})
  target_link_libraries(${layer}_${name} PRIVATE unit $<$<NOT:$<IN_LIST:${layer},base;protocol>>:${layer}>)
  add_test(NAME ${layer}_${name} COMMAND ${layer}_${name})
  set_tests_properties(${layer}_${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
