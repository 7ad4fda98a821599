find_package(hwy REQUIRED)

voxseg_layer(voxseg_ops USES voxseg_device)
target_link_libraries(voxseg_ops PRIVATE hwy::hwy)
# Highway includes the file again for each target, and must ask no more of a processor than
# core/base/instruction_set.cpp checks.
set_source_files_properties(sweep/random_words.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS
    "HWY_BASELINE_TARGETS=HWY_BASELINE_SCALAR;HWY_DISABLE_BMI2_FMA;HWY_DISABLE_F16C;HWY_DISABLE_PCLMUL_AES")
if(VOXSEG_HAS_CUDA)
  # The operations declare their GPU forms, and only the linker finds them.
  target_compile_definitions(voxseg_ops PRIVATE VOXSEG_HAS_CUDA)
  target_link_libraries(voxseg_ops INTERFACE $<LINK_ONLY:voxseg_cuda_ops>)
endif()
