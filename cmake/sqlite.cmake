# Finds SQLite, as PkgConfig::SQLITE. The server checks the library again when it starts (store/library.h).
include(CheckSymbolExists)
include(CMakePushCheckState)

pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
set(sqlite_hint "Name the pkgconfig folder of another in PKG_CONFIG_PATH, and use a new build folder.")
if(SQLITE_VERSION VERSION_LESS 3.40)
  message(FATAL_ERROR "Weir needs SQLite 3.40 or later, and ${SQLITE_LIBDIR} has ${SQLITE_VERSION}. ${sqlite_hint}")
endif()

function(require_sqlite_option option symbol)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_DEFINITIONS -D${option})
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::SQLITE)
  check_symbol_exists(${symbol} sqlite3.h HAS_${option})
  cmake_pop_check_state()
  if(NOT HAS_${option})
    message(FATAL_ERROR "Weir needs a SQLite that was built with ${option}, and ${SQLITE_VERSION} in ${SQLITE_LIBDIR} "
                        "was not. ${sqlite_hint}")
  endif()
endfunction()

require_sqlite_option(SQLITE_ENABLE_PREUPDATE_HOOK sqlite3_preupdate_hook)
require_sqlite_option(SQLITE_ENABLE_COLUMN_METADATA sqlite3_column_origin_name)
