// The services that expose the runtime, the node and metadata.

#include "config/environment.hpp"
#include "config/metadata.hpp"
#include "config/runtime.hpp"
#include "io/random.hpp"
#include "mortise/text.hpp"
#include "plugin/configuring.hpp"
#include "plugin/services.hpp"

namespace mortise::plugin {
namespace {

using config::environment;

const mt_node* node() {
  static constinit thread_local mt_node view{};
  view = {sizeof(view), str(environment.node_id), str(environment.node_cluster),
          str(environment.zone)};
  return &view;
}

bool runtime_boolean(mt_str key, bool fallback) {
  const config::RuntimeValue* value = config::find_runtime(view(key));
  return value ? value->boolean.value_or(fallback) : fallback;
}

bool within(const mt_fraction* fraction, uint64_t random) {
  return !fraction || reinterpret_cast<const config::Fraction*>(fraction)->includes(random);
}

mt_metadata_fields fields(const mt_metadata* metadata, mt_str space) {
  return config::Metadata::fields(config::Metadata::from(metadata), view(space)).view();
}

mt_metadata_fields read_struct(const mt_config* node) {
  const auto* fields = compile<config::Fields, config::Fields>(node);
  return fields ? fields->view() : mt_metadata_fields{};
}

}  // namespace

const mt_environment_service kEnvironmentService{
    .size = sizeof(mt_environment_service),
    .node = node,
    .draining = [] { return environment.draining.load(std::memory_order_relaxed); },
    .random = io::random_bits,
    .runtime_number = [](mt_str key,
                         double fallback) { return config::runtime_number(view(key), fallback); },
    .runtime_boolean = runtime_boolean,
    .compile_fraction = compile<config::Fraction, mt_fraction>,
    .within = within,
};

const mt_metadata_service kMetadataService{
    .size = sizeof(mt_metadata_service), .fields = fields, .read_struct = read_struct};

}  // namespace mortise::plugin
