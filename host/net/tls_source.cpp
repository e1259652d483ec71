#include "net/tls_source.hpp"

#include <openssl/sha.h>

#include <algorithm>

#include "config/bind.hpp"
#include "io/log.hpp"
#include "stats/stats.hpp"

namespace mortise::net {
namespace {

constexpr std::string_view kCertificate = "tls_certificate";
constexpr std::string_view kValidation = "validation_context";
constexpr io::Millis kFileLookInterval = 250;

bool is_plain(const config::Node& transport_socket) {
  const std::string name = transport_socket["name"].string();
  const std::string_view type = transport_socket["typed_config"].type();
  return !transport_socket ||
         (type.empty() ? name == "envoy.transport_sockets.raw_buffer"
                       : type == "envoy.extensions.transport_sockets.raw_buffer.v3.RawBuffer");
}

void add_files(const config::Node& node, std::vector<std::string>& files) {
  if (!node) return;
  config::walk(*node.value(), [&](const config::Value& value) {
    if (value.key == "filename") files.push_back(value.text);
  });
}

std::string digest_of(const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace

TlsSource::TlsSource(const config::Node& transport_socket, TlsRole role,
                     std::function<void()> on_change)
    : config_(transport_socket["typed_config"]), role_(role), on_change_(std::move(on_change)) {
  if (is_plain(transport_socket)) return;
  signature_ = transport_socket.signature();
  const bool is_bare_client = role != TlsRole::server && config_.type().empty() &&
                              transport_socket["name"].string() == "envoy.transport_sockets.tls";
  if (!is_bare_client) {
    config_.expect_type(role == TlsRole::server
                            ? "envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext"
                            : "envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext");
  }

  const config::Node common = config_["common_tls_context"];
  for (const config::Node& reference : common["tls_certificate_sds_secret_configs"].items()) {
    if (common["tls_certificates"]) reference.fail("cannot be set together with tls_certificates");
    add_secret(reference, kCertificate);
  }
  add_secret(common["validation_context_sds_secret_config"], kValidation);
  add_secret(common["combined_validation_context"]["validation_context_sds_secret_config"],
             kValidation);
  common["combined_validation_context"]["default_validation_context"]
      .accept();  // `build` checks a copy.
  build();
}

void TlsSource::add_secret(const config::Node& reference, std::string_view field) {
  if (!reference) return;
  Secret& secret =
      secrets_.emplace_back(Secret{.name = reference["name"].string(), .field = field});
  if (const config::Node source = reference["sds_config"]) {
    secret.source = config::Sources::open(source);
  } else {
    secret.node = config::Sources::static_secret(reference["name"]);
  }
}

void TlsSource::inherit(const TlsSource& earlier) {
  if (earlier.signature_ != signature_) return;
  (earlier.current_.digest == current_.digest ? current_ : inherited_) = earlier.current_;
}

void TlsSource::start() {
  for (Secret& secret : secrets_) {
    if (!secret.source) continue;
    secret.subscription = secret.source->subscribe(
        {.type = config::ResourceType::secret,
         .name = secret.name,
         .stat_prefix = io::concat("sds.", secret.name, '.'),
         .on_resource =
             [this, &secret](const config::ResourcePtr& resource) { on_secret(secret, resource); },
         .on_settled = on_change_});
  }
}

bool TlsSource::is_warm() const {
  return std::ranges::all_of(secrets_, [](const Secret& secret) {
    return !secret.source || (secret.subscription && secret.subscription->is_settled());
  });
}

void TlsSource::add_awaited(std::vector<config::Awaited>& list) const {
  for (const Secret& secret : secrets_) {
    if (secret.subscription) secret.subscription->add_awaited(list);
  }
}

void TlsSource::on_secret(Secret& secret, const config::ResourcePtr& resource) {
  const config::Node before = std::exchange(secret.node, resource->node());
  try {
    build();
  } catch (const config::Error&) {
    secret.node = before;
    throw;
  }
  secret.resource = resource;
  file_watch_.reset();
  if (!files_.empty())
    file_watch_ =
        std::make_unique<io::FileWatch>(files_, kFileLookInterval, [this] { on_files_changed(); });
  on_change_();
}

void TlsSource::on_files_changed() {
  try {
    build();
    on_change_();
  } catch (const config::Error& error) {
    io::log(MT_LOG_WARNING, "sds", "keeping the earlier keys: ", error.what());
    for (const Secret& secret : secrets_)
      stats::named(io::concat("sds.", secret.name, ".key_rotation_failed"), stats::Kind::counter)
          .add();
  }
}

void TlsSource::build() {
  const config::Node common = config_["common_tls_context"];
  TlsContext::Secrets given{.certificates = common["tls_certificates"].items(),
                            .validation = common["validation_context"]};
  std::string inputs = signature_;
  std::vector<std::string> files;
  add_files(config_, files);

  // A secret may serve many contexts, so each reads a copy to find what it does not support.
  std::vector<std::unique_ptr<config::Value>> copies;
  for (const Secret& secret : secrets_) {
    given.is_complete = given.is_complete && secret.node;
    if (!secret.node) continue;
    const config::Node content = secret.node[secret.field];
    if (!content) secret.node.fail(io::concat("needs a ", secret.field));
    inputs += content.signature();
    add_files(content, files);
    std::unique_ptr<config::Value> copy = config::clone(*content.value());
    if (const config::Node base =
            common["combined_validation_context"]["default_validation_context"];
        base && secret.field == kValidation) {
      const std::unique_ptr<config::Value> addition =
          std::exchange(copy, config::clone(*base.value()));
      config::merge(*copy, *addition);
    }
    const config::Node node(copies.emplace_back(std::move(copy)).get());
    node["watched_directory"].accept();  // The files themselves are watched.
    (secret.field == kValidation ? given.validation : given.certificates.emplace_back()) = node;
  }

  Version next{.digest = digest_of(inputs + io::FileWatch::stamp(files))};
  if (next.digest == inherited_.digest) {
    next = std::exchange(inherited_, {});
  } else {
    next.context = std::make_shared<TlsContext>(config_, given, role_);
    for (const auto& copy : copies) config::Node(copy.get()).refuse_unread();
  }
  current_ = std::move(next);
  files_ = std::move(files);
}

}  // namespace mortise::net
