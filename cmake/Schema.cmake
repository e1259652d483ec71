# Sets schema_file to a FileDescriptorSet of Envoy's API.
set(MORTISE_SCHEMA "" CACHE FILEPATH "A ready-made FileDescriptorSet, for offline builds")

if(MORTISE_SCHEMA)
  set(schema_file ${MORTISE_SCHEMA})
else()
  set(schema_file ${PROJECT_BINARY_DIR}/schema.pb)
  add_custom_command(OUTPUT ${schema_file}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_LIST_DIR}/extract_schema.py ${schema_file}
    DEPENDS ${CMAKE_CURRENT_LIST_DIR}/extract_schema.py
            ${CMAKE_CURRENT_LIST_DIR}/schema-requirements.txt
    COMMENT "Fetching Envoy's schema")
endif()
