# Writes a C file that defines console_files: each page, script, style sheet and picture under FOLDER.
# usage: cmake -DFOLDER=PATH -DOUTPUT=FILE.c -P embed_files.cmake
file(GLOB_RECURSE names RELATIVE "${FOLDER}" "${FOLDER}/*.html" "${FOLDER}/*.js" "${FOLDER}/*.css" "${FOLDER}/*.svg"
     "${FOLDER}/*.txt")
set(entries "")
foreach(name IN LISTS names)
  file(READ "${FOLDER}/${name}" digits HEX)
  file(SIZE "${FOLDER}/${name}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${digits}")
  string(APPEND entries "    {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"server/console/files.h\"
const struct console_file console_files[] = {
${entries}    {NULL, {NULL, 0}}};
")
