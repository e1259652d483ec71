#include "server/plugin_commands.hpp"

#include <Poco/Net/HTTPClientSession.h>
#include <Poco/Net/HTTPRequest.h>
#include <Poco/Net/HTTPResponse.h>
#include <Poco/StreamCopier.h>
#include <Poco/String.h>
#include <Poco/URI.h>

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "admin/access.hpp"
#include "io/text.hpp"
#include "plugin/refusal.hpp"
#include "plugin/scanner.hpp"
#include "plugin/trial.hpp"

namespace mortise::server {
namespace {

using nlohmann::json;

Poco::Net::SocketAddress socket_address(std::string_view text) {
  if (text.starts_with("http://")) text = text.substr(7, text.find('/', 7) - 7);
  if (text.find('/') == std::string_view::npos) return Poco::Net::SocketAddress(std::string(text));
  return {Poco::Net::SocketAddress::UNIX_LOCAL, std::string(text)};
}

/// The JSON that the admin interface answers with. Anything but a 200 is thrown.
json call(const AdminTarget& admin, const std::string& method, const Poco::URI& target) {
  Poco::Net::HTTPRequest request(method, target.getPathAndQuery(), "HTTP/1.1");
  request.setHost("localhost");
  if (!admin.token_file.empty())
    request.setCredentials("Bearer", admin::read_token(admin.token_file));
  Poco::Net::HTTPResponse response;
  std::string body;
  try {
    Poco::Net::HTTPClientSession session{Poco::Net::StreamSocket(socket_address(admin.address))};
    session.sendRequest(request);
    Poco::StreamCopier::copyToString(session.receiveResponse(response), body);
  } catch (const Poco::Exception& error) {
    throw std::runtime_error(io::concat("cannot reach the admin interface at ", admin.address, ": ",
                                        error.displayText(), "; --admin gives another address"));
  }
  json answer = json::parse(body, nullptr, /*allow_exceptions=*/false);
  if (answer.contains("error")) throw std::runtime_error(answer["error"].get<std::string>());
  if (response.getStatus() == Poco::Net::HTTPResponse::HTTP_OK && answer.is_object()) return answer;
  throw std::runtime_error(io::concat(admin.address, " answered ", int{response.getStatus()}, ": ",
                                      io::quote(Poco::trim(body))));
}

void change(const AdminTarget& admin, const Poco::URI& target) {
  std::cout << io::printable(call(admin, "POST", target).at("message").get<std::string>()) << '\n';
}

std::string describe_old_generations(const json& plugin) {
  std::string text;
  for (const json& old : plugin.at("generations")) {
    if (old.at("state") == "active") continue;
    text +=
        io::concat("  generation ", old.at("generation").dump(), " is ",
                   old.at("state").get<std::string>(), ": ", old.at("pins").at("streams").dump(),
                   " streams, ", old.at("pins").at("connections").dump(), " connections\n");
  }
  return text;
}

}  // namespace

void check_plugin(const std::string& path) {
  plugin::TrialResult result;
  try {
    const plugin::PluginFile file = plugin::PluginFile::read(path);
    result = plugin::try_plugins(plugin::Locations().program, std::array{&file}).front();
  } catch (const plugin::Refusal& refusal) {
    result.fault = refusal.what();
  }
  if (!result.fault.empty()) throw std::runtime_error(io::concat(path, ": ", result.fault));

  const plugin::Declaration& declared = result.declaration;
  std::cout << io::printable(io::concat(declared.name, ' ', declared.version)) << " loads.\n";
  for (const auto& [interface, name, type_url] : declared.factories) {
    std::cout << "  " << io::printable(io::concat(interface, "  ", name, "  ", type_url)) << '\n';
  }
  if (!result.unloads) {
    std::cout << "Warning: it stays resident after it is unloaded, so each reload costs memory. "
                 "Build it with mortise_add_plugin() or the flags of `pkg-config mortise`.\n";
  }
}

void list_plugins(const AdminTarget& admin) {
  auto row = [](const std::string& name, const std::string& version, const std::string& generation,
                const std::string& file) {
    std::cout << std::left << std::setw(24) << name << ' ' << std::setw(10)
              << io::printable(version) << ' ' << std::setw(10) << generation << ' '
              << io::printable(file) << '\n';
  };
  const json listing = call(admin, "GET", Poco::URI("/plugins"));
  row("NAME", "VERSION", "GENERATION", "FILE");
  for (const json& plugin : listing.at("plugins")) {
    row(plugin.at("name"), plugin.at("version"), plugin.at("generation").dump(), plugin.at("file"));
    std::cout << describe_old_generations(plugin);
  }
}

void reload_plugins(const AdminTarget& admin, const std::string& name, bool force) {
  Poco::URI target("/plugins/reload");
  if (!name.empty()) target.addQueryParameter("name", name);
  if (force) target.addQueryParameter("force");
  change(admin, target);
}

void roll_back_plugin(const AdminTarget& admin, const std::string& name) {
  Poco::URI target("/plugins/rollback");
  target.addQueryParameter("name", name);
  change(admin, target);
}

}  // namespace mortise::server
