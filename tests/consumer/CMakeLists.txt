# A project of its own, which uses an installed voxseg:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_VOXSEG_IS && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES CXX)

find_package(voxseg REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE voxseg::voxseg)
