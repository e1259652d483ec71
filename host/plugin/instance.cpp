#include "plugin/instance.hpp"

#include <algorithm>

#include <mortise/text.hpp>

#include "plugin/configuring.hpp"

namespace mortise::plugin {

Instance::Instance(FactoryRef factory, const config::Node& config, std::string_view stat_prefix)
    : factory_(std::move(factory)), config_(nullptr, Release{factory_.factory->release}) {
  if (factory_.factory->configure == nullptr) return;
  config::ReadLog log;
  Configuring call(config);
  const mt_setup setup{sizeof(mt_setup), handle_of(config), str(stat_prefix)};
  config_.reset(factory_.factory->configure(&setup));
  attachments_ = std::move(call.attachments);
  if (call.rejection) throw config::Error(*call.rejection);
  reads_ = std::move(log.values);
  std::ranges::sort(reads_);
}

}  // namespace mortise::plugin
