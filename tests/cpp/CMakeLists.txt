# A downstream project. It gets edml from its parent project, from EDML_SOURCE, or by find_package.
cmake_minimum_required(VERSION 3.21)
project(edml_consumer LANGUAGES CXX)

if(EDML_SOURCE)
  add_subdirectory(${EDML_SOURCE} edml)
elseif(NOT TARGET edml::edml)
  find_package(edml 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE edml::edml)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
add_test(NAME consumer COMMAND consumer ${CMAKE_CURRENT_BINARY_DIR})

if(EXAMPLE)
  add_executable(example ${EXAMPLE})
  target_link_libraries(example PRIVATE edml::edml)
endif()
