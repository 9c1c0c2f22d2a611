# What every target shares. Variables set here do not reach a project that includes weir.

# weir_bazel_list(OUT FILE NAME): the strings from "NAME = " or "NAME = OTHER + " to the bracket that ends the list.
function(weir_bazel_list out file name)
    set(file "${PROJECT_SOURCE_DIR}/${file}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(READ "${file}" text)
    string(REGEX REPLACE "#[^\n]*" "" text "${text}")
    if(NOT text MATCHES "[\n ]${name} = [A-Z_ +]*[[{]([^]}]*)")
        message(FATAL_ERROR "${file} has no list ${name}")
    endif()
    string(REGEX MATCHALL "\"[^\"]*\"" strings "${CMAKE_MATCH_1}")
    string(REPLACE "\"" "" strings "${strings}")
    set(${out} ${strings} PARENT_SCOPE)
endfunction()

# weir_glob(OUT PATTERN...): patterns start from the root of the sources, whose own name may hold wildcards.
function(weir_glob out)
    string(REGEX REPLACE "([][*?])" "[\\1]" root "${PROJECT_SOURCE_DIR}")
    list(TRANSFORM ARGN PREPEND "${root}/")
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set(${out} ${files} PARENT_SCOPE)
endfunction()

# The build folder is laid out as an installation, so the command runs from either with the same relative paths.
get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
set(tree "${PROJECT_BINARY_DIR}$<$<BOOL:${has_configurations}>:/$<CONFIG>>")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${tree}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${tree}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${tree}/lib")
# The files find each other by name, and so do the files for pkg-config and find_package.
foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER "${configuration}" configuration)
    set(CMAKE_${configuration}_POSTFIX "")
endforeach()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Files of one folder reuse static names, and libweir.a is made by a plain linker.
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

weir_bazel_list(warnings tools/rules.bzl _WARNINGS)
weir_bazel_list(c_options tools/rules.bzl COPTS)
add_compile_options(${warnings} "$<$<COMPILE_LANGUAGE:C>:${c_options}>" -fno-lto)
# Messages name a source file as it is in the repository, wherever that was built.
add_compile_options("-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
include_directories(BEFORE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
# With no build type CMake would not optimise, and would keep the assertions on every fast path.
if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>")
endif()

# FindThreads would add nothing on a new glibc, and leave its results in the cache of the including project.
set(system_libraries -pthread ${CMAKE_DL_LIBS})
