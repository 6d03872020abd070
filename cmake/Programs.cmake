add_executable(xferbench src/cli/main.cpp)
target_link_libraries(xferbench PRIVATE xferbench_cli xferbench_warnings)
xferbench_needs_modules(xferbench)

# In the build folder the executable looks for the shipped configs beside itself.
file(RELATIVE_PATH shipped_configs ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/configs)
if(NOT EXISTS ${PROJECT_BINARY_DIR}/configs)
  file(CREATE_LINK ${shipped_configs} ${PROJECT_BINARY_DIR}/configs SYMBOLIC)
endif()

# For `make bench`; it lies beside the modules.
add_executable(check_speed EXCLUDE_FROM_ALL tests/benchmarks/check_speed.cpp)
target_link_libraries(check_speed PRIVATE xferbench_memory xferbench_warnings)
add_executable(library_run EXCLUDE_FROM_ALL tests/benchmarks/library_run.cpp)
target_link_libraries(library_run PRIVATE xferbench_library xferbench_warnings)
add_executable(nicp2p_table EXCLUDE_FROM_ALL tests/benchmarks/nicp2p_table.cpp)
target_link_libraries(nicp2p_table PRIVATE xferbench_presets xferbench_warnings)
