// Network filters in C++. Derive from mortise::NetworkFilter and define any of these public hooks:
//
//   void on_start();
//   void on_data(Buffer input, bool end);  // A filter that has it is terminal.
//   void on_writable();
//
// One object is made for each connection, and destroyed when the connection is over. An exception
// from a hook or a callback closes that connection. See abi/network_filter.h for the rules.
#pragma once

#include "buffer.hpp"
#include "owner.hpp"

namespace mortise {

/// `Settings` is built from the filter's config, and all workers share it. The functions may be
/// used from any hook or callback, but not from the constructor.
template <typename SettingsType = NoSettings>
class NetworkFilter : public Owner {
 public:
  using Settings = SettingsType;

  static void on_exception(mt_owner* filter) { services.connection->close(filter, false); }

  const Settings& settings() const { return *static_cast<const Settings*>(raw()->config); }
  const mt_stream_info& info() const { return *services.connection->info(raw()); }

  /// An empty buffer that lasts as long as the connection.
  Buffer make_buffer() const { return services.buffer->create(raw()->arena); }

  /// Takes the bytes; `end` closes our side after them. Returns false if the filter should stop
  /// until `on_writable`.
  bool write(Buffer data, bool end = false) const {
    return services.connection->write(raw(), data.raw(), end);
  }

  /// Closes the connection once what was written has gone.
  void close() const { services.connection->close(raw(), true); }
  /// Closes the connection at once.
  void abort() const { services.connection->close(raw(), false); }

  /// Stops or restarts reading, and the starting of later filters.
  void pause(bool paused) const { services.connection->pause(raw(), paused); }

  /// Sets one of Envoy's response flags, for logs.
  void add_flag(mt_flag flag) const { services.record->add_flag(services.record->of(raw()), flag); }
  void log_now() const { services.connection->log_now(raw()); }
};

namespace detail {

/// Presents a network filter class to the host as C functions.
template <typename F>
struct MORTISE_PRIVATE NetworkFilterAdapter {
  template <auto Hook, typename... Arguments>
  static void hook(mt_owner* filter, Arguments... arguments) noexcept {
    Owner::guard(filter, [&] { (Hosted<F>::object(filter)->*Hook)(arguments...); });
  }

  static constexpr mt_network_filter make_vtable() {
    mt_network_filter table{};
    table.size = sizeof(mt_network_filter);
    table.state_size = Hosted<F>::kStateSize;
    table.start = Hosted<F>::template start<>;
    table.finish = Hosted<F>::finish;
    if constexpr (requires { &F::on_data; }) table.data = hook<&F::on_data>;
    if constexpr (requires { &F::on_writable; }) table.writable = hook<&F::on_writable>;
    return table;
  }
};

}  // namespace detail

template <typename F>
MORTISE_PRIVATE mt_factory network_filter(const char* name, const char* type_url) {
  static constexpr mt_network_filter vtable = detail::NetworkFilterAdapter<F>::make_vtable();
  return factory<typename F::Settings>(MT_NETWORK_FILTER, name, type_url, &vtable);
}

}  // namespace mortise
