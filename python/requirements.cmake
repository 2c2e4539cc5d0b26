# pip cannot install system packages, so this names all that are missing before the build stops at
# the first. pyproject.toml has it read after project().

set(missing)
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkg-config)
endif()

foreach(pair
        json-c:libjson-c-dev libpcre2-8:libpcre2-dev libutf8proc:libutf8proc-dev nettle:nettle-dev
        libjpeg:libjpeg-dev libpng:libpng-dev zlib:zlib1g-dev libwebp:libwebp-dev
        libcurl:libcurl4-openssl-dev libmicrohttpd:libmicrohttpd-dev libzmq:libzmq3-dev
        libnghttp2:libnghttp2-dev msgpack:libmsgpack-dev libprotobuf-c:libprotobuf-c-dev)
  string(REPLACE ":" ";" pair ${pair})
  list(POP_FRONT pair module package)
  execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --exists ${module} RESULT_VARIABLE is_missing)
  if(is_missing)
    list(APPEND missing ${package})
  endif()
endforeach()

find_library(WSLAY wslay)
if(NOT WSLAY)
  list(APPEND missing libwslay-dev)
endif()
find_program(PROTOC protoc-c)
if(NOT PROTOC)
  list(APPEND missing protobuf-c-compiler)
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Some libraries or tools are missing. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${missing}\n")
endif()
