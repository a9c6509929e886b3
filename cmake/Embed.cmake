# Run with -P: joins FILES (with commas between them) into OUTPUT, a C file that defines SYMBOL as
# their text. The scripts of a page become one module, so their imports are dropped.
string(REPLACE "," ";" files "${FILES}")
set(text "")
foreach(file ${files})
    file(READ ${file} part)
    string(REGEX REPLACE "\nimport [^;]*;" "" part "${part}")
    string(APPEND text "${part}")
endforeach()
string(HEX "${text}" hex)
string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "const unsigned char ${SYMBOL}[] = {\n${bytes}0};\n")
