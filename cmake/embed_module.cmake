# Joins the ES module MODULE.js and its parts, MODULE/*.js, into one that imports nothing, and writes a C file that
# defines it as a `struct text`. So each import must be one line, and no two parts may declare the same name.
# usage: cmake -DMODULE=PATH -DNAME=SYMBOL -DOUTPUT=FILE.c -P embed_module.cmake
file(READ "${MODULE}.js" joined)
file(GLOB parts "${MODULE}/*.js")
foreach(part IN LISTS parts)
  file(READ "${part}" text)
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND joined "\n${text}")
endforeach()
string(REGEX REPLACE "\n(import |/\\*\\* @typedef {import\\()[^\n]*" "" joined "${joined}")

string(HEX "${joined}" digits)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${digits}")
file(WRITE "${OUTPUT}" "#include \"server/console/files.h\"
static const unsigned char bytes[] = {${bytes}};
const struct text ${NAME} = {(const char *)bytes, sizeof bytes};
")
