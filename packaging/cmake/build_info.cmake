# Tells weir_build_info the commit and the options.

set(definitions "")
# Without this check, a copy of the sources inside another repository would take that one's commit.
if(EXISTS "${PROJECT_SOURCE_DIR}/.git")
    set(in_sources WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    execute_process(COMMAND git describe --always --dirty --abbrev=40 --exclude=* OUTPUT_VARIABLE commit ${in_sources})
    execute_process(COMMAND git rev-parse --absolute-git-dir OUTPUT_VARIABLE git_folder ${in_sources})
    if(commit)
        set(definitions "#define WEIR_BUILD_COMMIT \"${commit}\"\n")
    endif()
    if(EXISTS "${git_folder}/logs/HEAD")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${git_folder}/logs/HEAD")
    endif()
endif()

string(TOUPPER "CMAKE_C_FLAGS_${CMAKE_BUILD_TYPE}" flags_of_type)
set(options "")
foreach(name CMAKE_BUILD_TYPE CMAKE_C_FLAGS ${flags_of_type} WEIR_COMMAND WEIR_SYCL)
    if(NOT "${${name}}" STREQUAL "")
        string(APPEND options " -D${name}='${${name}}'")
    endif()
endforeach()
string(REGEX REPLACE "[\\\"]" "\\\\\\0" options "cmake${options}")
string(APPEND definitions "#define WEIR_BUILD_OPTIONS \"${options}\"\n")

set(header "${PROJECT_BINARY_DIR}/build_info.h")
file(CONFIGURE OUTPUT "${header}" CONTENT "@definitions@" @ONLY)
set_source_files_properties(lib/api/build_info.c PROPERTIES COMPILE_OPTIONS "-include;${header}")
