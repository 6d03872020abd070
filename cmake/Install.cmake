# The layout is the same everywhere, because the executable and the library find the rest relative to
# themselves. Hence no GNUInstallDirs.
include(CMakePackageConfigHelpers)

install(TARGETS xferbench_library EXPORT xferbench LIBRARY DESTINATION lib)
foreach(module IN LISTS xferbench_modules)
  install(TARGETS ${module} LIBRARY DESTINATION lib/xferbench)
endforeach()
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(TARGETS xferbench RUNTIME DESTINATION bin)
install(DIRECTORY configs DESTINATION share/xferbench)
install(PROGRAMS scheduling/slurm/check-node scheduling/slurm/check-partition.sbatch DESTINATION share/xferbench/slurm)
install(DIRECTORY scheduling/kubernetes scheduling/nhc scheduling/prometheus DESTINATION share/xferbench)
install(DIRECTORY scheduling/systemd/ DESTINATION lib/systemd/system)
install(DIRECTORY include/xferbench DESTINATION include)
install(DIRECTORY docs/ examples/embedding DESTINATION share/doc/xferbench)
install(FILES LICENSE DESTINATION share/doc/xferbench RENAME copyright)

install(EXPORT xferbench NAMESPACE xferbench:: DESTINATION lib/cmake/xferbench FILE xferbenchConfig.cmake)
write_basic_package_version_file(xferbenchConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/xferbenchConfigVersion.cmake DESTINATION lib/cmake/xferbench)

add_executable(xferbench_describe packaging/describe.cpp packaging/completion.cpp packaging/man_page.cpp)
set_target_properties(xferbench_describe PROPERTIES UNITY_BUILD ON)
target_link_libraries(xferbench_describe PRIVATE xferbench_cli xferbench_warnings)
target_compile_options(xferbench_describe PRIVATE $<$<CONFIG:Release>:-O0>)
add_custom_command(OUTPUT xferbench.1 xferbench.bash _xferbench
  COMMAND xferbench_describe xferbench.1 xferbench.bash _xferbench DEPENDS xferbench_describe)
install(FILES ${PROJECT_BINARY_DIR}/xferbench.1 DESTINATION share/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/xferbench.bash DESTINATION share/bash-completion/completions RENAME xferbench)
# Debian's zsh looks in the first, and all others in the second.
foreach(folder vendor-completions site-functions)
  install(FILES ${PROJECT_BINARY_DIR}/_xferbench DESTINATION share/zsh/${folder})
endforeach()

# All that is installed, and no test.
add_custom_target(xferbench_product ALL DEPENDS xferbench.1 xferbench.bash _xferbench)
add_dependencies(xferbench_product xferbench xferbench_library)

set(CPACK_GENERATOR DEB RPM TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME xferbench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The xferbench authors")
set(CPACK_PACKAGE_CONTACT "The xferbench authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Bandwidth and latency between CPUs, GPUs and NICs")
set(CPACK_PACKAGE_DESCRIPTION "xferbench runs transfers at once, checks their data, and holds each figure
against what the hardware allows. It uses CUDA, HIP and MPI where it finds them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/packaging/Formats.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/Finish.cmake)
set(CPACK_XFERBENCH_ARCHITECTURE ${CMAKE_LIBRARY_ARCHITECTURE})
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
