cmake_minimum_required(VERSION 3.20)
project(lanewise VERSION 0.1.0 LANGUAGES C)

option(LANEWISE_TESTS "Build the C tests" ${PROJECT_IS_TOP_LEVEL})
set(LANEWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Threads REQUIRED)

# The C compiler may not contract: the kernel IR alone decides where an fma goes.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno
                    $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>)
if(LANEWISE_SANITIZE)
  add_compile_options(-fsanitize=${LANEWISE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LANEWISE_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(lanewise_internal STATIC ${sources})
target_include_directories(lanewise_internal PUBLIC include src)
target_compile_definitions(lanewise_internal PUBLIC _GNU_SOURCE LANEWISE_VERSION="${PROJECT_VERSION}")
target_link_libraries(lanewise_internal PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})

if(LANEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
