// envoy.access_loggers.file, .stdout and .stderr: a formatted line for each record.

#include <mortise/plugin.hpp>

namespace {

using mortise::Config;
using mortise::services;

/// The field that says how lines look, if any does. The schema allows only one.
Config format_field(const Config& config) {
  for (const char* name : {"log_format", "format", "json_format", "typed_json_format"}) {
    if (const Config format = config[name]) return format;
  }
  return Config(nullptr);
}

struct Logger {
  Logger(const Config& config, std::string_view path, const Config& place)
      : format(services.record->compile_line(format_field(config).raw())),
        file(services.log_file->open(mortise::str(path), place.raw())) {}

  const mt_format* format;
  mt_log_file* file;
};

struct FileLogger : Logger {
  explicit FileLogger(const mortise::Setup& setup)
      : Logger(setup.config, setup.config["path"].string(), setup.config["path"]) {}
};

struct StdoutLogger : Logger {
  explicit StdoutLogger(const mortise::Setup& setup)
      : Logger(setup.config, "/dev/stdout", setup.config) {}
};

struct StderrLogger : Logger {
  explicit StderrLogger(const mortise::Setup& setup)
      : Logger(setup.config, "/dev/stderr", setup.config) {}
};

template <typename Kind>
mt_factory logger_factory(const char* name, const char* type_url) {
  static constexpr mt_access_logger kLogger{
      .size = sizeof(mt_access_logger), .log = [](void* config, const mt_record* record) noexcept {
        const Logger& logger = *static_cast<const Kind*>(config);
        services.log_file->write(logger.file, services.record->expand(logger.format, record));
      }};
  return mortise::factory<Kind>(MT_ACCESS_LOGGER, name, type_url, &kLogger);
}

}  // namespace

MORTISE_PLUGIN(
        .name = "file_logger", .version = MORTISE_VERSION,
        .factories = {
            logger_factory<FileLogger>(
                "envoy.access_loggers.file",
                "type.googleapis.com/envoy.extensions.access_loggers.file.v3.FileAccessLog"),
            logger_factory<StdoutLogger>(
                "envoy.access_loggers.stdout",
                "type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog"),
            logger_factory<StderrLogger>(
                "envoy.access_loggers.stderr",
                "type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StderrAccessLog")})
