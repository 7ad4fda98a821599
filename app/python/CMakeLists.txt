find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The package is also laid out in the build folder, where the tests import it.
set(package ${PROJECT_BINARY_DIR}/python/voxseg)
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS native.cpp)
get_target_property(nanobind_library _native LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(_native PRIVATE voxseg::voxseg)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                                         INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/voxseg CONFIGURE_DEPENDS voxseg/*.*)
foreach(source ${sources})
  configure_file(voxseg/${source} ${package}/${source} COPYONLY)
endforeach()
add_custom_command(OUTPUT ${package}/_keywords.pyi DEPENDS _native voxseg_library write_keywords.py
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_keywords.py ${package})
add_custom_target(voxseg-python ALL DEPENDS ${package}/_keywords.pyi)

if(SKBUILD)
  install(TARGETS _native DESTINATION .)
  install(FILES ${package}/_keywords.pyi DESTINATION .)
  install(FILES ${NB_DIR}/LICENSE RENAME nanobind DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices OPTIONAL)
  install(FILES _voxseg_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()
