# The source of the Fortran module and, for a project that has enabled Fortran, weir::fortran.

set(fortran_source "")
find_program(WEIR_FYPP fypp NO_CMAKE_FIND_ROOT_PATH)
if(NOT WEIR_FYPP)
    set(level STATUS)
    if(CMAKE_Fortran_COMPILER_LOADED)
        set(level WARNING)
    endif()
    message(${level} "Leaving out the Fortran module, since fypp was not found. `pip install fypp` gives it.")
    return()
endif()

set(fortran_source "${PROJECT_BINARY_DIR}/share/weir/weir.f90")
weir_glob(templates integrations/fortran/*.fypp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
execute_process(COMMAND "${WEIR_FYPP}" "${PROJECT_SOURCE_DIR}/integrations/fortran/weir.fypp"
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT "${fortran_source}" CONTENT "@text@" @ONLY)

if(CMAKE_Fortran_COMPILER_LOADED)
    add_library(weir_fortran STATIC EXCLUDE_FROM_ALL "${fortran_source}")
    set_target_properties(weir_fortran PROPERTIES
        COMPILE_OPTIONS "" Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/modules")
    target_include_directories(weir_fortran INTERFACE "${PROJECT_BINARY_DIR}/modules")
    target_link_libraries(weir_fortran PUBLIC weir_shared)
    add_library(weir::fortran ALIAS weir_fortran)
endif()
