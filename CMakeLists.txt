cmake_minimum_required(VERSION 3.22)
# The version stands once, in the public header.
file(STRINGS client/weir.h version REGEX "^#define WEIR_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(weir VERSION ${version} LANGUAGES C DESCRIPTION "A database and live data streams behind one SQL interface")

option(WEIR_TESTS "Build the benchmark, and the unit tests if CUnit is installed" ON)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "A list for -fsanitize, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# Assertions guard against our own bugs, so they stay on in every build.
foreach(type RELEASE RELWITHDEBINFO MINSIZEREL)
  string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_${type} "${CMAKE_C_FLAGS_${type}}")
endforeach()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE WEIR_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral
                    -Wvla $<$<BOOL:${WEIR_WERROR}>:-Werror>)
if(WEIR_SANITIZE)
  # Line numbers are all that a report needs, and this level compiles in half the time.
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED libxxhash)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(LIBXML2 REQUIRED IMPORTED_TARGET libxml-2.0)
pkg_check_modules(LIBEVENT REQUIRED IMPORTED_TARGET libevent_core)
pkg_check_modules(LIBEDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(LIBCRYPTO REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(LIBSSL REQUIRED IMPORTED_TARGET libssl)
pkg_check_modules(LIBCURL REQUIRED IMPORTED_TARGET libcurl>=7.87)
pkg_check_modules(LIBSODIUM REQUIRED IMPORTED_TARGET libsodium)
find_library(WSLAY_LIBRARY wslay REQUIRED)
find_library(HTTP_PARSER_LIBRARY http_parser REQUIRED)
include(cmake/sqlite.cmake)

# One folder's library. Its headers are included by their path from the top, as in "base/batch.h".
function(weir_layer name kind)
  add_library(${name} ${kind} ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
endfunction()

add_subdirectory(base)
add_subdirectory(protocol)

# base and protocol are objects, so that libweir can hold them too. Everything else links this archive of them.
add_library(foundation STATIC)
target_link_libraries(foundation PUBLIC base protocol)

foreach(layer store notify client sim server cli)
  add_subdirectory(${layer})
endforeach()

include(cmake/install.cmake)

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
