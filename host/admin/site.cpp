#include "admin/site.hpp"

#include <Poco/Net/HTTPRequest.h>
#include <Poco/URI.h>

#include <algorithm>

#include "io/text.hpp"
#include "mortise/text.hpp"

namespace mortise::admin {

Response Site::answer(const Poco::Net::HTTPRequest& request, const net::Address& peer) const {
  Response response = find_and_serve(request, peer);
  log_.write(request, peer, response);
  return response;
}

Response Site::find_and_serve(const Poco::Net::HTTPRequest& request,
                              const net::Address& peer) const {
  std::string_view rest = request.getURI();
  while (rest.starts_with("//")) rest.remove_prefix(1);
  const std::string_view path = take_until(rest, '?');
  if (path == "/" || path == "/help") return {200, help()};

  const auto page = std::ranges::find(pages_, path, &Page::path);
  if (page == pages_.end()) return {404, "There is no such page.\n" + help()};
  if (page->effect == Page::Effect::changes) {
    if (request.getMethod() != "POST") return {405, page->path + " changes things: use POST.\n"};
    std::string refusal = access_.refusal(request, peer);
    if (!refusal.empty()) return {403, std::move(refusal)};
  }

  // Not Poco's query parser, which would turn the '+' of a regex into a space.
  Query query;
  while (!rest.empty()) {
    std::string_view value = take_until(rest, '&');
    std::string name;
    Poco::URI::decode(std::string(take_until(value, '=')), name);
    query[name].clear();
    Poco::URI::decode(std::string(value), query[name]);
  }
  return page->serve(query);
}

std::string Site::help() const {
  std::string text;
  for (const Page& page : pages_) {
    text += io::concat(page.effect == Page::Effect::changes ? "POST " : "GET  ", page.path, ": ",
                       page.summary, '\n');
  }
  return text;
}

}  // namespace mortise::admin
