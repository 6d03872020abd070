cmake_minimum_required(VERSION 3.22)
project(xferbench VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A subproject leaves these to its parent.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

# A folder is one translation unit, so that the large headers are read once for it.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Otherwise CMake pads a search path with empty entries, which the loader takes for the current folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

option(XFERBENCH_TESTS "Build the test suites; a subproject never does" ON)
option(XFERBENCH_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(XFERBENCH_FUZZ "Build the fuzz targets; tests/fuzz/run sets this" OFF)
option(XFERBENCH_WERROR "Treat compiler warnings as errors" OFF)
option(XFERBENCH_CUDA "Build the CUDA module if its toolchain is found" ON)
option(XFERBENCH_HIP "Build the HIP module if its toolchain is found" ON)
option(XFERBENCH_MPI "Build the MPI module if MPI is found" ${PROJECT_IS_TOP_LEVEL})

find_package(Threads REQUIRED)
find_package(cereal REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(ibverbs REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET RapidJSON>=1.1)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)

include(cmake/Layers.cmake)

# Each layer links, and may include, only the layers above it.
xferbench_layer(base src/base fmt::fmt PkgConfig::rapidjson Threads::Threads ${CMAKE_DL_LIBS})
xferbench_layer(model src/model xferbench_base)
xferbench_layer(settings src/settings xferbench_model)
xferbench_layer(language src/language xferbench_model)
xferbench_layer(gpu src/gpu xferbench_settings)
xferbench_layer(ranks src/ranks xferbench_base cereal::cereal)
xferbench_layer(topology src/topology NESTED xferbench_gpu xferbench_ranks PkgConfig::hwloc PkgConfig::ibverbs)
xferbench_layer(plan src/plan NESTED xferbench_language xferbench_topology)
xferbench_layer(memory src/run/memory xferbench_plan)
xferbench_layer(validation src/run/validation xferbench_memory)
xferbench_layer(collectives src/collectives xferbench_topology)
xferbench_layer(executors src/run/executors NESTED xferbench_collectives xferbench_validation PkgConfig::uring)
xferbench_layer(run src/run xferbench_executors)
xferbench_layer(assess src/assess NESTED xferbench_plan)
# The expected figures and the counters' rules are built in, so that the library has them too.
foreach(name IN ITEMS expected-figures counter-rules)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS configs/${name}.json)
  file(READ configs/${name}.json built_in_json)
  string(REPLACE "-" "_" name ${name})
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "R\"json(@built_in_json@)json\"\n" @ONLY)
endforeach()
target_include_directories(xferbench_assess PRIVATE ${PROJECT_BINARY_DIR}/generated)
xferbench_layer(results src/results xferbench_assess)
xferbench_layer(render src/render NESTED xferbench_results)
xferbench_layer(library src/library SHARED xferbench_run xferbench_assess)
if(PROJECT_IS_TOP_LEVEL)
  find_package(CLI11 REQUIRED)
  xferbench_layer(presets presets NESTED xferbench_render)
  xferbench_layer(cli src/cli NESTED xferbench_presets xferbench_run CLI11::CLI11)
endif()

target_compile_definitions(xferbench_base PUBLIC XFERBENCH_VERSION="${PROJECT_VERSION}")

include(cmake/HmacModule.cmake)
include(cmake/MpiModule.cmake)
include(cmake/GpuModule.cmake)
include(cmake/CudaModule.cmake)
include(cmake/HipModule.cmake)
set(xferbench_modules "")
foreach(module IN ITEMS xferbench_hmac xferbench_mpi xferbench_cuda xferbench_hip)
  if(TARGET ${module})
    list(APPEND xferbench_modules ${module})
  endif()
endforeach()

include(cmake/Library.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Programs.cmake)
endif()
if(XFERBENCH_INSTALL)
  include(cmake/Install.cmake)
endif()

# Loops over whole buffers are optimised in every build type, so a debug build measures the same.
set_source_files_properties(src/model/pattern_host.cpp src/run/memory/host_cache.cpp src/run/executors/cpu/cpu_kernels.cpp
  src/run/executors/cpu/cpu_pingpong_job.cpp src/model/probe_host.cpp PROPERTIES COMPILE_OPTIONS -O3)
# Otherwise g++ does not vectorise the pattern of a sum. No value changes.
set_property(SOURCE src/model/pattern_host.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-trapping-math)
# RapidJSON 1.1 asks whether a buffer has room by adding to its pointer, which is null before the first use.
set_source_files_properties(src/base/json_tree.cpp src/base/json_writer.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=pointer-overflow)

# These layers run between tests, and optimising them fully would double the time of a build.
foreach(layer IN ITEMS ranks topology assess results render library presets cli)
  if(TARGET xferbench_${layer})
    target_compile_options(xferbench_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endforeach()

if(XFERBENCH_TESTS AND PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(tests)
endif()
if(XFERBENCH_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
