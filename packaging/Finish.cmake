# CPack runs this on the installed files, just before it packs them.

function(set_search_path file)
  list(JOIN ARGN ":" path)
  execute_process(COMMAND patchelf --set-rpath "${path}" ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Copies the notice of the Debian or RPM package that holds `file`, whose place under RPM is `rpm_folder`.
# The copy's name begins with `prefix`.
function(copy_notice file rpm_folder prefix)
  execute_process(COMMAND dpkg-query --search */${file} OUTPUT_VARIABLE debian ERROR_QUIET)
  execute_process(COMMAND rpm --query --licensefiles --file ${rpm_folder}/${file} OUTPUT_VARIABLE rpm ERROR_QUIET)
  string(REGEX REPLACE "^([^:]+):.*" "/usr/share/doc/\\1/copyright" debian "${debian}")
  string(REGEX MATCHALL "[^\n]+" notices "${debian}\n${rpm}")
  foreach(notice IN LISTS notices)
    if(EXISTS "${notice}")
      cmake_path(GET notice FILENAME name)
      file(COPY_FILE ${notice} ${prefix}.${name})
    endif()
  endforeach()
endfunction()

# A tarball cannot ask for its dependencies, so it brings those that a host may lack. The host's own come
# first, since libibverbs has to match the host's drivers.
function(add_fallback_libraries root)
  set(fallback ${root}/lib/xferbench/fallback)
  set(host /usr/lib/${CPACK_XFERBENCH_ARCHITECTURE} /usr/lib64)
  execute_process(COMMAND ldd ${root}/bin/xferbench OUTPUT_VARIABLE needed COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "/[^ ]*/lib(fmt|hwloc|ibverbs|nl-|uring)[^ /]*" libraries "${needed}")
  file(MAKE_DIRECTORY ${fallback})
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE ${library} ${fallback}/${name})
    set_search_path(${fallback}/${name} ${host} $ORIGIN)
    copy_notice(${name} /usr/lib64 ${fallback}/${name})
  endforeach()
  set_search_path(${root}/bin/xferbench ${host} $ORIGIN/../lib/xferbench/fallback)
  set_search_path(${root}/lib/libxferbench.so.${CPACK_PACKAGE_VERSION} ${host} $ORIGIN/xferbench/fallback)
endfunction()

set(root ${CPACK_TEMPORARY_DIRECTORY})
if(CPACK_GENERATOR STREQUAL TGZ)
  add_fallback_libraries(${root})
  # Not in the DEB or the RPM, where the name is AMD's.
  file(CREATE_LINK xferbench ${root}/bin/TransferBench SYMBOLIC)
else()
  string(APPEND root ${CPACK_PACKAGING_INSTALL_PREFIX})
endif()

# These libraries have only headers, so their code is in our binaries.
set(notices ${root}/share/doc/xferbench/notices)
file(MAKE_DIRECTORY ${notices})
foreach(header cereal/cereal.hpp CLI/CLI.hpp rapidjson/reader.h)
  cmake_path(GET header PARENT_PATH library)
  copy_notice(include/${header} /usr ${notices}/${library})
endforeach()

# Where the builder keeps a toolchain is no place for another host to load code from.
if(EXISTS ${root}/lib/xferbench/libxferbench_hip.so)
  set_search_path(${root}/lib/xferbench/libxferbench_hip.so /opt/rocm/lib)
endif()
