find_package(Eigen3 REQUIRED NO_MODULE PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(OpenMP COMPONENTS CXX)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/simd/kernels\\.cpp$")
add_library(edml ${sources})
add_library(edml::edml ALIAS edml)
edml_configure(edml)
set_target_properties(edml PROPERTIES DEFINE_SYMBOL "" UNITY_BUILD_BATCH_SIZE 24 VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(edml PRIVATE src
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_options(edml PRIVATE -fno-math-errno -fno-trapping-math)

# Eigen stays out of the public headers and gets a namespace of its own, so that the linker never
# mixes our copy with one that a user compiled for another instruction set.
target_include_directories(edml SYSTEM PRIVATE
  $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(edml PRIVATE Eigen=edml_eigen EIGEN_DONT_PARALLELIZE)

target_link_libraries(edml PRIVATE Threads::Threads)
if(OpenMP_CXX_FOUND)
  target_link_libraries(edml PRIVATE OpenMP::OpenMP_CXX)
else()
  message(STATUS "Without OpenMP, OMP_NUM_THREADS and threadpoolctl do not limit edml's threads")
endif()

# The vector kernels are one source, compiled once for each instruction set.
function(edml_add_kernels level)
  add_library(edml_${level} OBJECT src/simd/kernels.cpp)
  edml_configure(edml_${level})
  target_include_directories(edml_${level} PRIVATE src)
  target_compile_definitions(edml_${level} PRIVATE EDML_LEVEL=${level})
  target_compile_options(edml_${level} PRIVATE -O3 -ffp-contract=fast -fno-math-errno
                         -fno-trapping-math ${ARGN})
  target_sources(edml PRIVATE $<TARGET_OBJECTS:edml_${level}>)
endfunction()

edml_add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" EDML_TARGETS_X86)
if(EDML_TARGETS_X86)
  set(avx2 -mavx2 -mfma -mbmi -mbmi2)
  edml_add_kernels(avx2 ${avx2})
  edml_add_kernels(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512vnni)
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/edml)
get_target_property(EDML_LIBRARY_TYPE edml TYPE)
configure_package_config_file(../cmake/edmlConfig.cmake.in edmlConfig.cmake
                              INSTALL_DESTINATION ${config_dir})
# Source written for an earlier minor version still builds. The binary interface is the SOVERSION.
write_basic_package_version_file(edmlConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS edml EXPORT edmlTargets)
install(DIRECTORY include/edml TYPE INCLUDE)
install(EXPORT edmlTargets NAMESPACE edml:: DESTINATION ${config_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/edmlConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/edmlConfigVersion.cmake DESTINATION ${config_dir})
