# The source of the Fortran module and, for a project that has enabled Fortran, weir::fortran.

set(folder "${PROJECT_SOURCE_DIR}/integrations/fortran")
set(fortran_source "${PROJECT_BINARY_DIR}/share/weir/weir.f90")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/expand.awk" "${folder}/weir.f90.in")
execute_process(COMMAND awk -f expand.awk weir.f90.in
    WORKING_DIRECTORY "${folder}" OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT "${fortran_source}" CONTENT "@text@" @ONLY)

if(CMAKE_Fortran_COMPILER_LOADED)
    add_library(weir_fortran STATIC EXCLUDE_FROM_ALL "${fortran_source}")
    set_target_properties(weir_fortran PROPERTIES
        COMPILE_OPTIONS "" Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/modules")
    target_include_directories(weir_fortran INTERFACE "${PROJECT_BINARY_DIR}/modules")
    target_link_libraries(weir_fortran PUBLIC weir_shared)
    add_library(weir::fortran ALIAS weir_fortran)
endif()
