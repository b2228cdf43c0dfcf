# Turns the HTML report's style sheet and script into a header.
file(READ page/page.css page_style)
file(READ page/page.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.css page/page.js)
configure_file(page/report_page.h.in report_page.h @ONLY)
target_include_directories(inspector_audit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
