# CPack reads this once for each format. Neither package depends on what only a module needs, so GPU
# runtimes, MPI and OpenSSL stay optional.

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/triggers)

# The packages that these files of the build need.
function(needed_packages result)
  # dpkg-shlibdeps wants a source package around it.
  file(WRITE ${build}/shlibdeps/debian/control "")
  execute_process(COMMAND dpkg-shlibdeps -O ${ARGN}
    WORKING_DIRECTORY ${build}/shlibdeps OUTPUT_VARIABLE depends OUTPUT_STRIP_TRAILING_WHITESPACE
    ERROR_VARIABLE complaints RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "dpkg-shlibdeps cannot tell which packages the DEB needs: ${failed}\n${complaints}")
  endif()
  string(REPLACE "shlibs:Depends=" "" depends "${depends}")
  set(${result} "${depends}" PARENT_SCOPE)
endfunction()

if(CPACK_GENERATOR STREQUAL DEB)
  # CPack's own call of dpkg-shlibdeps would take in the modules.
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build)
  needed_packages(CPACK_DEBIAN_PACKAGE_DEPENDS ${build}/xferbench ${build}/libxferbench.so)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ibverbs-providers)
  if(EXISTS ${build}/libxferbench_hmac.so)
    needed_packages(for_hmac ${build}/libxferbench_hmac.so)
    string(REGEX MATCH ", libssl[^,]*" openssl ", ${for_hmac}")
    string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS "${openssl}")
  endif()
endif()

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_GROUP Applications/System)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/cmake /usr/share/man /usr/share/man/man1
  /usr/lib/systemd /usr/lib/systemd/system
  /usr/share/bash-completion /usr/share/bash-completion/completions)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __requires_exclude_from /lib/xferbench/
%define __provides_exclude_from /lib/xferbench/
%define _build_id_links none")
