find_package(Protobuf REQUIRED)
file(GLOB schemas CONFIGURE_DEPENDS proto/*.proto)
list(TRANSFORM schemas REPLACE "^.*/(.*)\\.proto$" "${CMAKE_CURRENT_BINARY_DIR}/proto/\\1.pb.cc" OUTPUT_VARIABLE generated)
list(TRANSFORM generated REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE generated_headers)
add_custom_command(
  OUTPUT ${generated} ${generated_headers}
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR} ${schemas}
  DEPENDS ${schemas}
  VERBATIM)
add_custom_target(generated_headers DEPENDS ${generated_headers})
add_library(sectional_proto STATIC ${generated})
add_dependencies(sectional_proto generated_headers)
target_include_directories(sectional_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(sectional_proto PUBLIC protobuf::libprotobuf-lite)

sectional_library(cluster)
sectional_precompile(sectional_cluster)
target_link_libraries(sectional_cluster PUBLIC sectional_storage sectional_net sectional_proto PRIVATE spdlog::spdlog)
