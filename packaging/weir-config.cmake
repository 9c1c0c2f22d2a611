# Defines weir::weir (shared), weir::static, weir::command and, for the component Fortran, weir::fortran.

# The file is reached through links such as /lib -> /usr/lib, so ".." needs its real place.
get_filename_component(_weir_prefix "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component(_weir_prefix "${_weir_prefix}/../../../.." ABSOLUTE)

foreach(_weir_component IN LISTS weir_FIND_COMPONENTS)
    get_property(_weir_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    list(FIND _weir_languages Fortran _weir_fortran)
    if(_weir_component STREQUAL "Fortran" AND NOT _weir_fortran EQUAL -1)
        set(weir_Fortran_FOUND TRUE)
    elseif(weir_FIND_REQUIRED_${_weir_component})
        set(weir_FOUND FALSE)
        set(weir_NOT_FOUND_MESSAGE "The component ${_weir_component} is not available. The only one is Fortran, which \
needs that language enabled before find_package.")
        return()
    endif()
endforeach()

if(NOT TARGET weir::weir)
    add_library(weir::weir SHARED IMPORTED)
    set_target_properties(weir::weir PROPERTIES
        IMPORTED_LOCATION "${_weir_prefix}/lib/libweir.so.0"
        IMPORTED_SONAME libweir.so.0
        INTERFACE_INCLUDE_DIRECTORIES "${_weir_prefix}/include")

    add_library(weir::static STATIC IMPORTED)
    set_target_properties(weir::static PROPERTIES
        IMPORTED_LOCATION "${_weir_prefix}/lib/libweir.a"
        INTERFACE_INCLUDE_DIRECTORIES "${_weir_prefix}/include"
        INTERFACE_LINK_LIBRARIES "pthread;dl")

    # A build that lacked the command's libraries has left it out.
    if(EXISTS "${_weir_prefix}/bin/weir")
        add_executable(weir::command IMPORTED)
        set_target_properties(weir::command PROPERTIES IMPORTED_LOCATION "${_weir_prefix}/bin/weir")
    endif()
endif()

# A .mod file suits only the compiler that wrote it, so the user's own compiles the module.
if(weir_Fortran_FOUND AND NOT TARGET weir::fortran)
    add_library(weir_fortran STATIC EXCLUDE_FROM_ALL "${_weir_prefix}/share/weir/weir.f90")
    set_target_properties(weir_fortran PROPERTIES
        Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/weir_modules"
        INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/weir_modules"
        POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(weir_fortran PUBLIC weir::weir)
    add_library(weir::fortran ALIAS weir_fortran)
endif()

unset(_weir_prefix)
unset(_weir_languages)
unset(_weir_fortran)
