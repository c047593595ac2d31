# What `cmake --install` copies, and the Debian package that CPack makes of it. docs/install.md lists the files.

include(GNUInstallDirs)
install(TARGETS sectional)
install(FILES sectional.service DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME sectional.conf)
install(FILES ../config/sectional.ini DESTINATION ${CMAKE_INSTALL_DATADIR}/sectional)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR})
# The program prints its completions after each link. See cli/CMakeLists.txt.
install(FILES ${PROJECT_BINARY_DIR}/cli/sectional.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME sectional)
install(FILES ${PROJECT_BINARY_DIR}/cli/_sectional DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
# The manual keeps its places, so that its links hold.
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE TYPE DOC)
install(FILES ../config/sectional.ini DESTINATION ${CMAKE_INSTALL_DOCDIR}/config)
install(DIRECTORY ../docs ../examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Sectional project <packages@sectional.invalid>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sharded document database with CouchDB's HTTP API")
set(CPACK_PACKAGE_DESCRIPTION "Sectional is a document database server built around partitioned databases.
It has JavaScript views, Mango queries, full-text search and replication, and
works with the clients of CouchDB and Cloudant.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
