cmake_minimum_required(VERSION 3.19)
project(user C CXX Fortran)

find_package(weir 0.1 REQUIRED)
add_executable(shared quickstart.c)
target_link_libraries(shared PRIVATE weir::weir)
add_executable(static quickstart.c)
target_link_libraries(static PRIVATE weir::static)

find_package(weir REQUIRED COMPONENTS Fortran)
add_executable(grid example.f90)
target_link_libraries(grid PRIVATE weir::fortran)

add_executable(owners owners.cpp)
target_link_libraries(owners PRIVATE weir::weir)
add_custom_target(info ALL weir::command info)

# Finding it again is harmless, and these requests cannot be met.
find_package(weir REQUIRED COMPONENTS Fortran)
foreach(request "999" "0.0.1;EXACT" "0.0.1...<0.1" "COMPONENTS;Cobol")
    find_package(weir ${request} QUIET)
    if(weir_FOUND)
        message(FATAL_ERROR "find_package accepted ${request}")
    endif()
endforeach()
