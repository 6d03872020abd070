find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)  # the tests read results with another parser than the product
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

xferbench_layer(test_support support xferbench_topology GTest::gmock nlohmann_json::nlohmann_json)
xferbench_layer(test_doubles doubles NESTED xferbench_collectives xferbench_topology)
xferbench_layer(test_platforms platforms xferbench_test_doubles xferbench_test_support)

# Optimising test code would take far longer than running it.
target_compile_options(xferbench_test_support PUBLIC $<$<CONFIG:Release>:-O0>)
target_compile_options(xferbench_test_doubles PRIVATE $<$<CONFIG:Release>:-O1>)

file(GLOB emulated_sources CONFIGURE_DEPENDS emulated/*.cpp)
add_executable(xferbench-emulated ${emulated_sources})
target_link_libraries(xferbench-emulated PRIVATE
  xferbench_cli xferbench_test_doubles xferbench_test_support xferbench_warnings)

# The product's calls of libibverbs go to the emulated NICs.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS emulated/verbs_wrappers.cpp)
file(STRINGS emulated/verbs_wrappers.cpp wrapped_verbs REGEX "^XFERBENCH_WRAP")
list(TRANSFORM wrapped_verbs REPLACE "^XFERBENCH_WRAP.([a-z0-9_]+).*" "LINKER:--wrap=\\1")
target_link_options(xferbench-emulated PRIVATE ${wrapped_verbs})

add_executable(like-docker rig/like_docker.cpp)
target_link_libraries(like-docker PRIVATE xferbench_test_support xferbench_warnings)

# The suite `<last part of folder>_tests`, from the .cpp files in tests/<folder>. With SHARDS, CTest runs it in
# that many parts, `<last part of folder>.0` and so on, so that a long suite can use several cores.
function(xferbench_suite folder)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" SHARDS "")
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE
    ${suite_UNPARSED_ARGUMENTS} xferbench_test_support GTest::gmock_main xferbench_warnings)
  if(suite_SHARDS)
    math(EXPR last "${suite_SHARDS} - 1")
    foreach(shard RANGE ${last})
      add_test(NAME ${name}.${shard} COMMAND ${name}_tests)
      set_tests_properties(${name}.${shard} PROPERTIES
        TIMEOUT 600 ENVIRONMENT "GTEST_TOTAL_SHARDS=${suite_SHARDS};GTEST_SHARD_INDEX=${shard}")
    endforeach()
  else()
    add_test(NAME ${name} COMMAND ${name}_tests)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  endif()
endfunction()

xferbench_suite(base xferbench_base)
xferbench_suite(model xferbench_model)
xferbench_suite(settings xferbench_settings)
xferbench_suite(language xferbench_language)
xferbench_suite(gpu xferbench_test_platforms)
xferbench_suite(ranks xferbench_ranks)
add_dependencies(ranks_tests xferbench_hmac)
xferbench_suite(topology xferbench_test_platforms)
xferbench_suite(plan xferbench_plan)
xferbench_suite(collectives xferbench_collectives)
add_library(stub_nccl MODULE collectives/stub/stub_nccl.cpp)
set_target_properties(stub_nccl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(collectives_tests stub_nccl xferbench xferbench-emulated)
xferbench_suite(run/memory xferbench_memory xferbench_test_platforms)
xferbench_suite(run/validation xferbench_validation xferbench_test_platforms)
xferbench_suite(run/executors xferbench_executors)
xferbench_suite(run xferbench_run xferbench_test_platforms)
xferbench_suite(assess xferbench_render)
file(GLOB host_tests CONFIGURE_DEPENDS assess/host/*.cpp)
target_sources(assess_tests PRIVATE ${host_tests})
xferbench_suite(assess/suspects xferbench_presets)
# Its model runs a thousand clusters, and a source's own options come last.
file(GLOB suspects_tests assess/suspects/*.cpp)
set_source_files_properties(${suspects_tests} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
xferbench_suite(results xferbench_results)
xferbench_suite(render xferbench_render)
foreach(suite IN ITEMS assess render)
  target_sources(${suite}_tests PRIVATE results/sample_results.cpp)
endforeach()
xferbench_suite(library xferbench_library)
set_target_properties(library_tests PROPERTIES INSTALL_RPATH $ORIGIN/..)
xferbench_suite(presets xferbench_presets xferbench_run xferbench_test_platforms)
xferbench_suite(cli xferbench_cli xferbench_test_platforms SHARDS 2)
add_dependencies(cli_tests xferbench xferbench-emulated)
if(TARGET xferbench_mpi)
  add_executable(silent-mpi-rank rig/silent_mpi_rank.cpp)
  target_link_libraries(silent-mpi-rank PRIVATE MPI::MPI_CXX xferbench_warnings)
  add_dependencies(cli_tests silent-mpi-rank)
endif()
xferbench_suite(cases xferbench_presets xferbench_test_doubles)
target_sources(cases_tests PRIVATE emulated/modelled_times.cpp)
# These check whole machines, which is slow under a sanitizer. The cost makes them start first.
set_tests_properties(cases cli.0 cli.1 PROPERTIES TIMEOUT 1800 COST 100)
add_dependencies(cases_tests xferbench xferbench-emulated)

# The modules' plain logic needs no GPU toolchain, so it is compiled in.
xferbench_suite(gpu/modules xferbench_gpu)
target_sources(modules_tests PRIVATE
  ../src/gpu/adapter/allocations.cpp ../src/gpu/cuda/nvlink.cpp ../src/gpu/cuda/nvml_calls.cpp
  ../src/gpu/cuda/nvml_usage.cpp ../src/gpu/adapter/file_library.cpp
  ../src/gpu/cuda/nvml_monitor.cpp ../src/gpu/hip/amdgpu_metrics.cpp ../src/gpu/hip/amdgpu_monitor.cpp
  ../src/gpu/hip/amd_chips.cpp ../src/gpu/hip/amd_targets.cpp ../src/gpu/hip/amdgpu_files.cpp)
add_test(NAME rocm_search COMMAND ${CMAKE_COMMAND} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/gpu/rocm_search_test.cmake)
if(TARGET xferbench_hip)
  # An assembled toolchain's runtime needs the libstdc++ that lies beside it.
  set_tests_properties(modules PROPERTIES
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${hip_library_folder})
endif()

# These stand-ins for cuFile and NVML declare the structures by themselves, as the real libraries do. UBSan would
# take their functions for those of another type.
set_source_files_properties(gpu/modules/file_library_test.cpp gpu/modules/nvml_usage_test.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
