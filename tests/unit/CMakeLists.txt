weir_layer(unit STATIC unit.c)
target_link_libraries(unit PUBLIC foundation PkgConfig::CUNIT)

# What a folder's tests link beyond the layer that they are named after.
set(base_links runtime PkgConfig::SQLITE)
set(store_links PkgConfig::SQLITE)
set(notify_links PkgConfig::SQLITE)
set(client_links server)
set(sim_links server)
set(server_links PkgConfig::SQLITE)
set(faults_links store PkgConfig::SQLITE)
set(flow_links PkgConfig::SQLITE)
set(flow_borrows store/support.c)
set(notify_borrows store/support.c)
set(server_borrows store/support.c notify/support.c notify/support_copy.c)
set(faults_borrows store/support.c)

# The tests that also run under ThreadSanitizer.
set(threaded_pattern "^(base_workers|flow_runtime|store|notify|client|sim|server)_")
add_custom_target(threaded_tests)

function(link_as_test_of target layer)
  target_link_libraries(${target} PRIVATE unit Threads::Threads
                        $<$<NOT:$<IN_LIST:${layer},base;protocol;faults>>:${layer}> ${${layer}_links})
endfunction()

# Adds files such as store/support.c to a test. Each is compiled once for all tests, and so is linted once.
function(add_support test)
  foreach(source ${ARGN})
    string(MAKE_C_IDENTIFIER ${source} objects)
    if(NOT TARGET ${objects})
      get_filename_component(layer ${source} DIRECTORY)
      add_library(${objects} OBJECT ${source})
      link_as_test_of(${objects} ${layer})
    endif()
    target_sources(${test} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()

# Each LAYER/NAME_test.c is a program that links that layer and any LAYER/support*.c.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source ${sources})
  get_filename_component(layer ${source} DIRECTORY)
  get_filename_component(name ${source} NAME_WE)
  file(GLOB support CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${layer}/support*.c)
  add_executable(${layer}_${name} ${source})
  add_support(${layer}_${name} ${support} ${${layer}_borrows})
  link_as_test_of(${layer}_${name} ${layer})
  add_test(NAME ${layer}_${name} COMMAND ${layer}_${name})
  set_tests_properties(${layer}_${name} PROPERTIES LABELS unit TIMEOUT 300)
  if("${layer}_${name}" MATCHES ${threaded_pattern})
    set_property(TEST ${layer}_${name} APPEND PROPERTY LABELS threaded)
    add_dependencies(threaded_tests ${layer}_${name})
  endif()
endforeach()

file(GLOB generator CONFIGURE_DEPENDS notify/random/*.c)
target_sources(notify_random_test PRIVATE ${generator})

foreach(test faults_allocation_test faults_pipeline_test faults_collections_test faults_flow_commit_test
        faults_journal_test)
  add_support(${test} faults/wrapped.c)
  foreach(function malloc calloc realloc reallocarray strdup asprintf)
    target_link_options(${test} PRIVATE LINKER:--wrap=${function})
  endforeach()
endforeach()
add_support(faults_journal_test store/support_journal.c)
add_support(faults_collections_test notify/support_copy.c)
target_link_libraries(faults_collections_test PRIVATE notify)
add_support(faults_pipeline_test flow/support.c flow/support_script.c)
target_link_libraries(faults_pipeline_test PRIVATE flow)
target_link_options(faults_pipeline_test PRIVATE LINKER:--wrap=pipeline_push,--wrap=pipeline_advance,--wrap=pipeline_restore
                    LINKER:--wrap=pipeline_prepare_call,--wrap=pipeline_answer_call)
target_link_options(client_allocation_test PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=free)
target_link_options(base_exact_sum_test PRIVATE LINKER:--wrap=malloc)
target_link_options(notify_router_test PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray)
target_link_options(notify_delivery_allocation_test PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray)
