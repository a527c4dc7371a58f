find_package(ZLIB REQUIRED)

# The library is instrumented for coverage too. Its sanitizer flags come from CMAKE_CXX_FLAGS.
target_compile_options(edml PRIVATE -fsanitize=fuzzer-no-link)
add_executable(fuzz_model_file model_file.cpp)
edml_configure(fuzz_model_file)
target_compile_options(fuzz_model_file PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz_model_file PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz_model_file PRIVATE edml::edml ZLIB::ZLIB)
