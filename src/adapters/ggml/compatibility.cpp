#include "src/adapters/ggml/host.h"

namespace autokernel::ggml {
namespace {

// Whether the host finds the field that follows an object's table of functions where we put it.
template <class Object, class Field>
bool reads_back(Field Object::* member, Field (*read)(Object*)) {
  std::array<Object, 4> room{};  // The host's table may be longer.
  room[0].*member = reinterpret_cast<Field>(&room);
  return read(room.data()) == room[0].*member;
}

bool has_our_layouts() {
  return reads_back(&ggml_backend_device::reg, ggml_backend_dev_backend_reg) &&
         reads_back(&ggml_backend::device, ggml_backend_get_device) &&
         reads_back(&ggml_backend_buffer_type::device, ggml_backend_buft_get_device) &&
         reads_back(&ggml_backend_buffer::buft, ggml_backend_buffer_get_type);
}

// An op that is added moves those after it.
bool has_our_ops() {
  const std::pair<ggml_op, std::string_view> known[] = {{GGML_OP_RMS_NORM, "RMS_NORM"},
                                                        {GGML_OP_ROPE, "ROPE"},
                                                        {GGML_OP_FLASH_ATTN_EXT, "FLASH_ATTN_EXT"},
                                                        {GGML_OP_GLU, "GLU"}};
  return std::all_of(std::begin(known), std::end(known),
                     [](const auto& op) { return op.second == ggml_op_name(op.first); });
}

}  // namespace

std::string incompatibility() {
  const std::string version = ggml_version();
  const bool is_same = version.substr(0, version.find('-')) == AUTOKERNEL_GGML_VERSION;
  if (is_same && has_our_layouts() && has_our_ops()) return "";
  return concat("this plug-in was built for ggml " AUTOKERNEL_GGML_VERSION ", and the program has ",
                is_same ? "another commit of it" : "ggml " + version,
                ". It is not used. Build it with AUTOKERNEL_LLAMA_CPP set to the program's source");
}

}  // namespace autokernel::ggml
