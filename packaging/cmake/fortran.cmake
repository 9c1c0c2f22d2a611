# The source of the Fortran module and, for a project that has enabled Fortran, weir::fortran.

set(fortran_source "${PROJECT_SOURCE_DIR}/integrations/fortran/weir.f90")

if(CMAKE_Fortran_COMPILER_LOADED)
    add_library(weir_fortran STATIC EXCLUDE_FROM_ALL "${fortran_source}")
    set_target_properties(weir_fortran PROPERTIES
        COMPILE_OPTIONS "" Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/modules")
    target_include_directories(weir_fortran INTERFACE "${PROJECT_BINARY_DIR}/modules")
    target_link_libraries(weir_fortran PUBLIC weir_shared)
    add_library(weir::fortran ALIAS weir_fortran)
endif()
