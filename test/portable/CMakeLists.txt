# The tests of the library and the preload that need only a C compiler. They run on the stand-in drivers.

# With these expressions, a generator that has several configurations adds no folder of its own.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")
set(CMAKE_C_VISIBILITY_PRESET default)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/scratch")
add_compile_options(-Wno-pedantic)
include_directories(BEFORE .)

# weir_test_library(NAME KIND PATTERN...)
function(weir_test_library name kind)
    weir_glob(sources ${ARGN})
    list(FILTER sources EXCLUDE REGEX "_test\\.c$")
    add_library(${name} ${kind} ${sources})
endfunction()

weir_glob(model test/fake/*.c)
list(FILTER model EXCLUDE REGEX "/(cuda_[a-z_]*|nvml)\\.c$")
add_library(weir_test_model OBJECT ${model})
weir_test_library(weir_test_cuda SHARED test/fake/cuda_*.c)
weir_test_library(weir_test_hip SHARED test/fake/hip/*.c)
set_target_properties(weir_test_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(weir_test_hip PROPERTIES OUTPUT_NAME amdhip64)
foreach(driver weir_test_cuda weir_test_hip)
    target_link_libraries(${driver} PRIVATE weir_test_model ${system_libraries})
    target_link_options(${driver} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
endforeach()

weir_test_library(weir_test_checks OBJECT test/portable/runner.c test/support/checks.c)
weir_test_library(weir_test_on_cuda OBJECT test/support/gpu.c test/support/gpu_cuda.c)
weir_test_library(weir_test_on_hip OBJECT
    test/support/gpu.c test/support/gpu_hip.c test/support/gpu_no_graphs.c test/support/hip_kernels.c)
set(cuda weir_test_on_cuda weir_test_cuda)
set(hip weir_test_on_hip weir_test_hip)

# weir_test(NAME SOURCES PATTERN... [LINK TARGET...] [ENVIRONMENT SETTING...]): each Test becomes NAME/SUITE/TEST.
function(weir_test name)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "" "SOURCES;LINK;ENVIRONMENT")
    weir_glob(sources ${given_SOURCES})
    set(program weir_test_${name}_program)
    add_executable(${program} ${sources})
    target_link_libraries(${program} PRIVATE ${given_LINK} weir_test_checks weir_objects)
    target_link_options(${program} PRIVATE LINKER:--no-as-needed LINKER:--disable-new-dtags)
    configure_file(tests.cmake.in ${name}_tests.cmake @ONLY)
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}_tests.cmake")
endfunction()

weir_test(runner SOURCES test/portable/runner_test.c)
weir_test(host SOURCES test/host/*.c ENVIRONMENT WEIR_CONF=backend=host)
weir_test(backend SOURCES test/backend/*.c LINK ${cuda})
weir_test(standin SOURCES test/standin/*.c LINK ${cuda})
weir_test(promises SOURCES test/promises/*.c LINK ${cuda})
weir_test(debug SOURCES test/debug/*_test.c test/debug/findings.c LINK ${cuda})
weir_test(scenarios SOURCES test/scenarios/*.c LINK ${cuda})
weir_test(driver SOURCES test/driver/*.c LINK ${cuda})
weir_test(soak SOURCES test/soak/*.c LINK ${cuda})
weir_test(hip_soak SOURCES test/soak/*.c LINK ${hip})

# Linked ahead of the driver and libdl, the preload acts as with LD_PRELOAD.
foreach(list ANY_VENDOR ANY_DRIVER)
    weir_bazel_list(${list} test/preload/BUILD ${list})
    list(TRANSFORM ${list} PREPEND test/preload/)
endforeach()
weir_test(preload SOURCES ${ANY_VENDOR} ${ANY_DRIVER} test/preload/quick_test.c test/preload/stand_in_test.c
    LINK weir_preload ${cuda})
weir_test(hip_preload SOURCES ${ANY_VENDOR} test/preload/hip_test.c LINK weir_preload ${hip})
foreach(name mca_asker ucc_asker uct_asker)
    weir_test_library(weir_test_${name} MODULE test/preload/asker.c)
    set_target_properties(weir_test_${name} PROPERTIES
        OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}/test/preload>")
    add_dependencies(weir_test_preload_program weir_test_${name})
endforeach()
