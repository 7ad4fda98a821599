cmake_minimum_required(VERSION 3.22)

# ITK's package configuration needs C.
project(voxseg VERSION 0.1.0 LANGUAGES C CXX)

option(VOXSEG_CUDA "Build for the GPU too, if the toolkit is installed" ON)
option(VOXSEG_QUICK "Compile the kernels once, and not for each family of GPUs" OFF)
option(VOXSEG_TESTS "Build the tests and the benchmark, if Catch2 is installed" ON)
option(VOXSEG_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(VOXSEG_FUZZ "Instrument for libFuzzer; needs clang" OFF)
option(VOXSEG_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A fused or reordered operation would give other bits on another processor. Without traps and
# errno the results are the same, and loops with conditions can be vectorised.
set(exact_arithmetic -ffp-contract=off -fno-trapping-math -fno-math-errno)
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    $<$<BOOL:${VOXSEG_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND warnings -Wno-restrict)  # GCC 12 warns falsely inside std::string.
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${exact_arithmetic};${warnings}>")
if(VOXSEG_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-D_GLIBCXX_ASSERTIONS>")
  add_link_options(${sanitizers})
endif()
if(CMAKE_CXX_FLAGS MATCHES "-Og")
  add_compile_definitions(XXH_NO_INLINE_HINTS=1)  # GCC cannot obey xxHash's always_inline at -Og.
endif()
if(VOXSEG_FUZZ)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link>")
endif()
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
add_link_options(LINKER:--as-needed)
include(GNUInstallDirs)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
include(cmake/layers.cmake)
include(cuda/toolkit.cmake)

# Each uses only those above it.
add_subdirectory(core/math)
add_subdirectory(core/base)
add_subdirectory(core/phantom)
add_subdirectory(core/device)
add_subdirectory(core/ops)
add_subdirectory(cuda/runtime)
if(VOXSEG_HAS_CUDA)
  add_subdirectory(cuda/ops)
endif()
add_subdirectory(core/fit)
add_subdirectory(core/io)
add_subdirectory(core/view)
add_subdirectory(core/run)
add_subdirectory(app)
if(VOXSEG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

install(TARGETS voxseg voxseg-readers LIBRARY DESTINATION lib/voxseg)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(PROGRAMS scripts/slurm-array DESTINATION ${CMAKE_INSTALL_DATADIR}/voxseg)
install(FILES scripts/completion.bash RENAME voxseg
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# These are compiled in.
install(FILES data/head.atlas.notice RENAME head-atlas DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices)
foreach(package fonts-dejavu-core libcli11-dev libhwy-dev libstb-dev libtomlplusplus-dev libxxhash-dev
                nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package}
          DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "voxseg developers" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Segments medical volumes by their intensities")
set(CPACK_PACKAGE_DESCRIPTION
    "k-means, Gaussian mixtures and Markov random fields, with the same labels\non an NVIDIA GPU and on the CPU.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libmatio11)
set(CPACK_STRIP_FILES ON)
include(CPack)
