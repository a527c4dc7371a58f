find_package(benchmark REQUIRED)

add_executable(edml_bench features.cpp kernels.cpp parts.cpp peak.cpp)
edml_configure(edml_bench)
# The benchmarks call the library's internal headers.
target_include_directories(edml_bench PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast
                            SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(edml_bench PRIVATE edml::edml benchmark::benchmark_main)
