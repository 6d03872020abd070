add_executable(fuzz fuzz_targets.cpp)
target_link_libraries(fuzz PRIVATE xferbench_render xferbench_warnings)
add_dependencies(fuzz xferbench_hmac)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
