# The Debian package, which `./dev package` makes with CPack.

set(debian ${PROJECT_SOURCE_DIR}/cmake/debian)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME autogc)
set(CPACK_PACKAGE_CONTACT "The libauto project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "garbage collector for C and C++, and its heap inspector")
set(CPACK_PACKAGE_DESCRIPTION "libauto is a conservative, generational, concurrent collector.
autogc says why a block is alive, in LLDB, GDB, a shell and Python.")
# Through DESTDIR, so that install rules see the real prefix.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALLED_DIRECTORIES ${debian}/root/etc /etc ${debian}/root/usr /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/triggers
    ${debian}/postinst ${debian}/prerm)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gdb | lldb-19 | lldb")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++ | clang, pkg-config, graphviz, libdebuginfod1")
if(LIBAUTO_HAVE_PYTHON)
  math(EXPR next_minor "${Python_VERSION_MINOR} + 1")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "python3 (>= 3.${Python_VERSION_MINOR}), python3 (<< 3.${next_minor})")
endif()
include(CPack)
