# The C structs and descriptors of ONNX's messages, generated from proto/onnx.proto.
set(proto_dir ${PROJECT_BINARY_DIR}/generated/proto)
file(MAKE_DIRECTORY ${proto_dir})
add_custom_command(
  OUTPUT ${proto_dir}/onnx.pb-c.c ${proto_dir}/onnx.pb-c.h
  COMMAND ${PLAIT_PROTOC} --c_out=${proto_dir} onnx.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/onnx.proto
  VERBATIM)

target_sources(plait_objects PRIVATE ${proto_dir}/onnx.pb-c.c ${proto_dir}/onnx.pb-c.h)
target_include_directories(plait_internal SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(plait_internal INTERFACE PkgConfig::PROTOBUF_C)
