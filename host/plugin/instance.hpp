#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "config/node.hpp"
#include "plugin/catalog.hpp"
#include "plugin/owner.hpp"
#include "plugin/sized.hpp"

namespace mortise::plugin {

/// A factory, configured. It keeps its generation loaded. Workers share it, and it is made and
/// destroyed on the main thread.
class Instance {
 public:
  /// `config` may be absent. Throws config::Error if the plugin rejects it. The instance is in
  /// service for as long as the result, or a copy of it, exists.
  static std::shared_ptr<const Instance> create(FactoryRef factory, const config::Node& config,
                                                std::string_view stat_prefix);

  Instance(FactoryRef factory, const config::Node& config, std::string_view stat_prefix);

  /// Keeps the config object and the code, without keeping the instance in service.
  std::shared_ptr<const Instance> hold() const { return self_.lock(); }
  io::Mailbox& main_thread() const { return *main_thread_; }
  /// [main] The owner that the factory's `start` was given, or null.
  Job* background() const { return background_ ? background_->get() : nullptr; }

  void* config() const { return config_.get(); }
  const Generation& generation() const { return *factory_.generation; }
  const mt_factory& factory() const { return *factory_.factory; }

  /// A copy of the factory's vtable, all zeros if it has none.
  template <typename Table>
  Table vtable() const {
    const auto* table = static_cast<const Table*>(factory().vtable);
    return table ? read_sized(table) : Table{};
  }

  /// The values of the config that the plugin fetched, sorted.
  const std::vector<const config::Value*>& reads() const { return reads_; }

 private:
  struct Release {
    void operator()(void* config) const {
      if (release) release(config);
    }
    void (*release)(void*);
  };

  void start();
  void stop();

  FactoryRef factory_;
  std::weak_ptr<const Instance> self_;
  std::shared_ptr<io::Mailbox> main_thread_ = io::Loop::current().mailbox();
  std::unique_ptr<JobHandle> background_;
  std::vector<std::shared_ptr<const void>> attachments_;
  std::unique_ptr<void, Release> config_;
  std::vector<const config::Value*> reads_;
};

using InstancePtr = std::shared_ptr<const Instance>;

}  // namespace mortise::plugin
