# What `cmake --install` installs. The component "core" is the tool, libgabbro.so and the headers.
install(TARGETS ${program} gabbro-shared
        RUNTIME DESTINATION bin COMPONENT core LIBRARY DESTINATION lib COMPONENT core)
install(DIRECTORY include/gabbro DESTINATION include COMPONENT core)
install(DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ DESTINATION bin COMPONENT core
        FILES_MATCHING PATTERN "roc*") # The links with rocMLIR's names.
install(TARGETS gabbro-runtime-shared gabbro_runner LIBRARY DESTINATION lib COMPONENT extra)
