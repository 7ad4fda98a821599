# A layer is a folder and a static library. Its files can include only its own headers and those of
# the layers that it uses, so includes go one way or do not compile: the root of the source tree is
# on no layer's path, and each has a root of its own that holds a link to its folder.

function(voxseg_show_folder target scope)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# voxseg_layer(TARGET USES layer... [EXCEPT file...]) takes every source file under the present
# folder.
function(voxseg_layer target)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;EXCEPT")
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp *.cu)
  list(REMOVE_ITEM sources ${layer_EXCEPT})
  add_library(${target} STATIC ${sources})
  # Much of a file's compile time is headers, which a batch of files shares.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 10)
  endif()
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  voxseg_show_folder(${target} PUBLIC)
  target_link_libraries(${target} PUBLIC ${layer_USES})
endfunction()
