cmake_minimum_required(VERSION 3.20)
project(user C Fortran)

if(SOURCES)
    add_subdirectory(${SOURCES} weir)
else()
    include(FetchContent)
    FetchContent_Declare(weir GIT_REPOSITORY ${URL} GIT_TAG ${COMMIT})
    FetchContent_MakeAvailable(weir)
endif()

add_executable(shared quickstart.c)
target_link_libraries(shared PRIVATE weir::weir)
add_executable(static quickstart.c)
target_link_libraries(static PRIVATE weir::static)
add_executable(grid example.f90)
target_link_libraries(grid PRIVATE weir::fortran)
if(TARGET weir::command)
    add_custom_target(pooled ALL weir::command run -- $<TARGET_FILE:shared> DEPENDS shared)
endif()

# A library that links weir can be exported.
add_library(solver INTERFACE)
target_link_libraries(solver INTERFACE weir::weir)
install(TARGETS solver EXPORT solver)
install(EXPORT solver DESTINATION . COMPONENT solver EXCLUDE_FROM_ALL)

# weir leaves the project's own settings alone.
get_directory_property(options COMPILE_OPTIONS)
if(options OR CMAKE_BUILD_TYPE OR CMAKE_C_STANDARD OR CMAKE_POSITION_INDEPENDENT_CODE)
    message(FATAL_ERROR "weir has changed the including project")
endif()
