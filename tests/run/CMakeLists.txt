add_executable(voxseg-run-tests ../unit/main.cpp head_test.cpp library_test.cpp)
target_link_libraries(voxseg-run-tests PRIVATE voxseg_test_heads)
target_compile_options(voxseg-run-tests PRIVATE $<$<CONFIG:Release>:-O1>)
add_test(NAME run COMMAND voxseg-run-tests)
