# Defines lanewise::lanewise, the shared library, and lanewise::static.
if(TARGET lanewise::lanewise)
    return()
endif()
get_filename_component(_lanewise_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(lanewise::lanewise SHARED IMPORTED)
set_target_properties(lanewise::lanewise PROPERTIES
    IMPORTED_LOCATION "${_lanewise_prefix}/lib/liblanewise.so.@SERIES@"
    IMPORTED_SONAME "liblanewise.so.@SERIES@"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanewise_prefix}/include")

add_library(lanewise::static STATIC IMPORTED)
set_target_properties(lanewise::static PROPERTIES
    IMPORTED_LOCATION "${_lanewise_prefix}/lib/liblanewise.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanewise_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")

unset(_lanewise_prefix)
