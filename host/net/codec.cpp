#include "net/codec.hpp"

namespace mortise::net {

std::shared_ptr<const Codec> Codec::build(plugin::Builder& builder, mt_protocol protocol,
                                          const config::Node& options,
                                          std::string_view stat_prefix) {
  const plugin::InstancePtr instance =
      builder.named(MT_CODEC, name_of(protocol), options, stat_prefix);
  const auto table = instance->vtable<mt_codec>();
  plugin::Builder::require(table.open && table.close && table.receive && table.concurrency &&
                               table.send && table.pause && table.close_stream && table.drain,
                           *instance, options);
  return std::make_shared<Codec>(Codec{instance, table});
}

bool replace_codec(CodecRef& current, const std::shared_ptr<const Codec>& codec,
                   bool same_options) {
  if (!codec || (current && current->get().instance == codec->instance)) return false;
  if (current && same_options && current->get().generations() == codec->generations()) return false;
  current = plugin::pin(&plugin::PinCount::connections, codec);
  return true;
}

}  // namespace mortise::net
