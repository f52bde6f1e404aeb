# Installing: the libraries, their pkg-config and CMake packages, the command, and a .deb of all that.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries go, under the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The libraries that a user of libplait.a must link too.
get_target_property(dependencies plait_internal INTERFACE_LINK_LIBRARIES)
list(FILTER dependencies INCLUDE REGEX "^PkgConfig::")
list(TRANSFORM dependencies REPLACE "^PkgConfig::" "")
foreach(dependency ${dependencies})
  list(APPEND private_flags ${${dependency}_LDFLAGS})
  list(APPEND private_libraries ${${dependency}_LINK_LIBRARIES})
endforeach()
list(JOIN private_flags " " private_flags)
foreach(library ${private_libraries} pthread m)
  target_link_libraries(plait_static INTERFACE $<INSTALL_INTERFACE:${library}>)
endforeach()

set_target_properties(plait_shared PROPERTIES EXPORT_NAME plait)
set_target_properties(plait_static PROPERTIES EXPORT_NAME static)
install(TARGETS plait_shared plait_static EXPORT plait
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/plait TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/plait)
install(EXPORT plait NAMESPACE plait:: FILE plait-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(plait-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/plait-config-version.cmake DESTINATION ${package_dir})

# Paths in plait.pc are relative to the file, so that the prefix can be chosen late, or moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/plait.pc.in plait.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/plait.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs what `plait help ARGN` prints as `path` under the data folder.
function(plait_install_help path)
  get_filename_component(name ${path} NAME)
  get_filename_component(folder ${path} DIRECTORY)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  add_custom_command(OUTPUT ${file} COMMAND plait_cli help ${ARGN} > ${file} DEPENDS plait_cli)
  target_sources(plait_manual PRIVATE ${file})
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

if(TARGET plait_cli)
  install(TARGETS plait_cli)
endif()
if(TARGET plait_cli AND NOT CMAKE_CROSSCOMPILING)
  add_custom_target(plait_manual ALL)
  plait_install_help(man/man1/plait.1 --man)
  plait_install_help(bash-completion/completions/plait --completion bash)
  plait_install_help(zsh/vendor-completions/_plait --completion zsh)
  plait_install_help(fish/vendor_completions.d/plait.fish --completion fish)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The plait project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
