#include "plugin/instance.hpp"

#include <algorithm>

#include <mortise/text.hpp>

#include "config/environment.hpp"
#include "io/workers.hpp"
#include "plugin/configuring.hpp"

namespace mortise::plugin {

InstancePtr Instance::create(FactoryRef factory, const config::Node& config,
                             std::string_view stat_prefix) {
  const std::shared_ptr<Instance> held = io::destroyed_on_this_thread(
      std::make_unique<Instance>(std::move(factory), config, stat_prefix));
  held->self_ = held;
  if ((!held->factory().start && !held->factory().stop) || config::environment.validating)
    return held;

  auto leave_service = [held = held](Instance*) mutable {
    io::Mailbox& main = held->main_thread();
    main.post([last = std::move(held)] { last->stop(); });
  };
  const std::shared_ptr<Instance> serving(held.get(), leave_service);
  // By the time that this runs, an instance of a config that was refused has gone.
  held->main_thread().post([weak = std::weak_ptr(serving)] {
    if (const auto instance = weak.lock()) instance->start();
  });
  return serving;
}

void Instance::start() {
  background_ = std::make_unique<JobHandle>(*this, 0, factory().stop);
  if (factory().start) factory().start(background());
}

void Instance::stop() { background_.reset(); }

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
