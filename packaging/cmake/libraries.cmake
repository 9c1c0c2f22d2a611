# libweir, and the libraries that link it. The BUILD file beside each gives the reasons for its options.

weir_glob(sources lib/*/*.c)
add_library(weir_objects OBJECT ${sources})
target_link_libraries(weir_objects PUBLIC ${system_libraries})

add_library(weir_shared SHARED)
target_link_libraries(weir_shared PRIVATE weir_objects)
target_link_options(weir_shared PRIVATE
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/weir.lds" LINKER:-z,nodelete LINKER:--as-needed)
set_target_properties(weir_shared PROPERTIES
    OUTPUT_NAME weir SOVERSION 0 EXPORT_NAME weir LINK_DEPENDS "${PROJECT_SOURCE_DIR}/weir.lds")

# One object, with its hidden symbols made local. Its own target builds it, so nothing else waits for it.
set(whole "${PROJECT_BINARY_DIR}/whole/$<CONFIG>")
add_custom_command(OUTPUT "${whole}/weir.o"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${whole}"
    COMMAND "${CMAKE_LINKER}" -r "$<TARGET_OBJECTS:weir_objects>" -o "${whole}/weir.o"
    COMMAND "${CMAKE_OBJCOPY}" --localize-hidden "${whole}/weir.o"
    DEPENDS weir_objects "$<TARGET_OBJECTS:weir_objects>"
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(weir_static STATIC "${whole}/weir.o")
target_link_libraries(weir_static INTERFACE ${system_libraries})
set_target_properties(weir_static PROPERTIES OUTPUT_NAME weir EXPORT_NAME static LINKER_LANGUAGE C)

weir_glob(header_folders include integrations/*/include)
foreach(folder IN LISTS header_folders)
    target_include_directories(weir_shared INTERFACE "$<BUILD_INTERFACE:${folder}>")
    target_include_directories(weir_static INTERFACE "$<BUILD_INTERFACE:${folder}>")
endforeach()
add_library(weir::weir ALIAS weir_shared)
add_library(weir::static ALIAS weir_static)

# weir_companion(NAME SOURCE...): a library that uses the libweir.so beside it.
function(weir_companion name)
    add_library(${name} SHARED ${ARGN})
    target_link_libraries(${name} PRIVATE weir_shared ${system_libraries})
    # The preload names none of its symbols, but must load it.
    target_link_options(${name} PRIVATE LINKER:--no-as-needed)
    set_property(TARGET ${name} PROPERTY INSTALL_RPATH "$ORIGIN" ${CMAKE_INSTALL_RPATH})
    set_property(TARGET ${name} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
endfunction()

weir_bazel_list(from_base lib/base/BUILD srcs)
weir_bazel_list(from_config lib/config/BUILD srcs)
list(TRANSFORM from_base PREPEND lib/base/)
list(TRANSFORM from_config PREPEND lib/config/)
weir_glob(sources preload/*.c)
weir_companion(weir_preload ${sources} ${from_base} ${from_config})
target_link_options(weir_preload PRIVATE LINKER:-Bsymbolic-functions)
set_source_files_properties(preload/dlsym.c PROPERTIES
    COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")

# An adapter that is not only a header is one file, named as its folder.
weir_glob(folders integrations/*)
foreach(folder IN LISTS folders)
    cmake_path(GET folder FILENAME name)
    if(EXISTS "${folder}/${name}.c")
        weir_companion(weir_${name} "${folder}/${name}.c")
        set_target_properties(weir_${name} PROPERTIES C_VISIBILITY_PRESET default)
    endif()
endforeach()

if(WEIR_SYCL)
    enable_language(CXX)
    # The module remembers where the compiler's runtime is, so that a C program finds it with no library path.
    file(REAL_PATH "${CMAKE_CXX_COMPILER}" compiler)
    cmake_path(SET compiler_root NORMALIZE "${compiler}/../..")
    find_library(WEIR_SYCL_LIBRARY sycl HINTS "${compiler_root}/lib")
    if(NOT WEIR_SYCL_LIBRARY)
        message(FATAL_ERROR "WEIR_SYCL needs DPC++, and ${compiler} has no libsycl. Pass -DCMAKE_CXX_COMPILER=icpx.")
    endif()
    weir_glob(sources lib/backend/sycl_module/*.cpp)
    add_library(weir_sycl MODULE ${sources})
    target_include_directories(weir_sycl SYSTEM PRIVATE "${compiler_root}/include")
    target_compile_definitions(weir_sycl PRIVATE SYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
    target_link_libraries(weir_sycl PRIVATE "${WEIR_SYCL_LIBRARY}")
    cmake_path(GET WEIR_SYCL_LIBRARY PARENT_PATH runtime)
    set_target_properties(weir_sycl PROPERTIES
        CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "${runtime}" BUILD_WITH_INSTALL_RPATH ON)
endif()
