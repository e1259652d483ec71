#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "io/intrusive_list.hpp"
#include "plugin/instance.hpp"

namespace mortise::plugin {

/// The instances that one piece of config uses, by the config's value and the factory's name.
using Instances = std::map<std::pair<const config::Value*, std::string>, InstancePtr>;

/// Turns config into instances. When config is built again for a reload, the instances of plugins
/// that have not changed are kept, and with them their state.
class Builder {
 public:
  Builder(const Catalog& catalog, const Instances& previous)
      : catalog_(catalog), previous_(previous) {}

  /// For a message with `name` and `typed_config`. The type decides, or the name if there is none.
  InstancePtr extension(std::string_view interface, const config::Node& message,
                        std::string_view stat_prefix = {});

  /// For an Any.
  InstancePtr typed(std::string_view interface, const config::Node& any,
                    std::string_view stat_prefix = {});

  /// For an extension that is chosen by an Any, and configured with the message around it.
  InstancePtr claimed(std::string_view interface, const config::Node& any,
                      const config::Node& config, std::string_view stat_prefix = {});
  /// For an extension that the schema names in some other way. `config` may be absent.
  InstancePtr named(std::string_view interface, std::string_view name, const config::Node& config,
                    std::string_view stat_prefix = {});

  bool has_type(std::string_view interface, std::string_view type) const {
    return static_cast<bool>(catalog_.by_type(interface, type));
  }

  bool has_name(std::string_view interface, std::string_view name) const {
    return static_cast<bool>(catalog_.by_name(interface, name));
  }
  /// Throws config::Error at `place` unless a factory has this name.
  void expect_factory(std::string_view interface, std::string_view name,
                      const config::Node& place) const;

  /// Refuses an instance whose vtable lacks a function that the interface requires.
  static void require(bool is_complete, const Instance& instance, const config::Node& place);

  Instances take_instances() { return std::move(built_); }

 private:
  InstancePtr instantiate(const FactoryRef& factory, const config::Node& config,
                          std::string_view stat_prefix);
  std::string not_found(std::string_view interface, std::string_view wanted) const;

  const Catalog& catalog_;
  const Instances& previous_;
  Instances built_;
};

/// A piece of live config that uses plugins: it is built again when one of them is reloaded. This
/// is the one mechanism behind the reload of every kind of plugin. Main thread only.
class Consumer : public io::Linked<Consumer> {
 public:
  using Commit = std::function<void()>;

  /// Builds everything that depends on plugins, and changes nothing that is live. Throws
  /// config::Error. The result puts the new build into service, and cannot fail.
  virtual Commit prepare(Builder& builder) = 0;

 protected:
  ~Consumer() = default;

 private:
  friend class Registry;
  Instances instances_;
};

}  // namespace mortise::plugin
