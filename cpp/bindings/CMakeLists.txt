find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
edml_configure(_core)
target_link_libraries(_core PRIVATE edml::edml)
target_include_directories(_core PRIVATE ../src)
# The bindings only convert, and they build much faster with less optimisation.
target_compile_options(_core PRIVATE -O1)
install(TARGETS _core LIBRARY DESTINATION edml COMPONENT python)
