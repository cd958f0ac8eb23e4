# Each <layer>/test_<name>.c is one program, <layer>_<name>, and may use the library's private headers.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC lanewise_internal)

foreach(source ${tests})
  string(REGEX REPLACE "/test_(.*)\\.c$" "_\\1" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT LANEWISE_CACHE_DIR=${CMAKE_BINARY_DIR}/kernel-cache)
endforeach()

# The tiles of AVX-512, in generic vectors that any CPU runs.
target_sources(runtime_product PRIVATE runtime/wide/f32.c runtime/wide/f64.c)
target_compile_options(runtime_product PRIVATE -Wno-psabi)
