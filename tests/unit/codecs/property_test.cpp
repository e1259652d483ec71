// Seeded random tests. A failure names its seed.
#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "peer.hpp"

namespace codec_test {
namespace {

const Options kHttp1Options = {{"enable_trailers", {true}}, {"accept_http_10", {true}}};
const Options kHttp2Options = {{"initial_stream_window_size", {65535}}};

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }
  bool coin() { return below(2) == 0; }

  std::string text(size_t size, std::string_view alphabet) {
    std::string text(size, '\0');
    for (char& c : text) c = alphabet[below(alphabet.size())];
    return text;
  }

  Fields fields() {
    Fields fields(below(6));
    for (auto& [name, value] : fields) {
      name = "x" + text(below(20), "abz09-_!");
      if (below(8) != 0) value = "<" + text(below(60), "aZ09 \t:;,\"\xff") + ">";
    }
    return fields;
  }

  Message message(Role sender, size_t max_body) {
    Message message;
    const std::string path = "/" + text(below(30), "az/?%=");
    message.headers =
        sender == Role::kClient ? request("POST", path, fields()) : response(200, fields());
    if (below(4) != 0) message.body = text(below(max_body), "0a\r\n");
    if (coin()) message.trailers = fields();
    if (message.trailers.empty() && (message.body.empty() || coin())) {
      message.headers.emplace_back("content-length", std::to_string(message.body.size()));
    }
    return message;
  }

  std::string mutated(std::string bytes) {
    for (size_t edits = 1 + below(3); edits != 0; --edits) {
      const std::string inserted =
          coin() ? text(below(3), "\r\n :;0f") : std::string(1, static_cast<char>(below(256)));
      bytes.replace(below(bytes.size()), below(2), inserted);
    }
    return bytes;
  }

 private:
  std::mt19937 engine_;
};

/// Sends a message in random parts, and calls `between()` after each.
template <typename Function>
void send_in_parts(Peer& peer, Exchange& exchange, Message rest, Random& random, Function between) {
  while (random.coin()) {
    const size_t size = random.below(rest.body.size() + 1);
    peer.send(exchange, {std::exchange(rest.headers, {}), rest.body.substr(0, size), {}, false});
    rest.body.erase(0, size);
    between();
  }
  peer.send(exchange, rest);
  between();
}

/// Codecs differ in the order of pseudo-headers.
Message ordered(Message message) {
  const auto is_pseudo = [](const auto& field) { return field.first.starts_with(':'); };
  std::sort(message.headers.begin(), std::ranges::find_if_not(message.headers, is_pseudo));
  return message;
}

void check_round_trips(const std::string& name, const Options& options) {
  Connection connection(name, options);
  const auto settle = [&] { connection.settle(); };
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const size_t max_body = seed % 10 == 0 ? 200'000 : 100;
    const Message question = random.message(Role::kClient, max_body);
    const Message answer = random.message(Role::kServer, max_body);

    Exchange& near = connection.client.new_exchange();
    send_in_parts(connection.client, near, question, random, settle);
    Exchange& far = connection.server.last();
    send_in_parts(connection.server, far, answer, random, settle);
    REQUIRE(ordered(far.received) == question);
    REQUIRE(near.received == answer);
    connection.client.close(near);
    connection.server.close(far);
  }
  CHECK_FALSE(connection.client.retired);
  CHECK_FALSE(connection.server.retired);
}

/// All that one end writes during one exchange.
std::string random_wire(const LoadedCodec& codec, Role sender, Random& random) {
  Peer client(codec, Role::kClient);
  Peer server(codec, Role::kServer);
  if (sender == Role::kClient) {
    send_in_parts(client, client.new_exchange(), random.message(sender, 40), random, [] {});
    return client.written();
  }
  client.start({request("GET")});
  server.receive(client.written());
  if (random.coin()) server.send(server.last(), {.headers = response(103), .end = false});
  send_in_parts(server, server.last(), random.message(sender, 40), random, [] {});
  return server.written();
}

struct Outcome {
  Message received;
  std::vector<unsigned> interim;
  unsigned rejected = 0;
  std::optional<mt_reset_reason> reset;

  bool operator==(const Outcome&) const = default;
};

/// What becomes of the first exchange when `wire` arrives in pieces of `piece_size` bytes.
Outcome outcome(const LoadedCodec& codec, Role receiver, std::string_view wire, size_t piece_size) {
  Peer peer(codec, receiver);
  if (receiver == Role::kClient) peer.start({request("GET")});
  for (size_t at = 0; at < wire.size(); at += piece_size) peer.receive(wire.substr(at, piece_size));
  peer.receive("", true);
  if (peer.exchanges.empty()) return {};
  const Exchange& first = peer.exchanges.front();
  return {first.received, first.interim, first.rejected, first.reset};
}

Role other(Role role) { return role == Role::kClient ? Role::kServer : Role::kClient; }

void check_splits(const LoadedCodec& codec, Role receiver, const std::string& wire) {
  const Outcome whole = outcome(codec, receiver, wire, wire.size());
  for (const size_t piece_size : {1, 2, 7, 16, 61}) {
    CAPTURE(piece_size);
    REQUIRE(outcome(codec, receiver, wire, piece_size) == whole);
  }
}

TEST_CASE("http1: random messages survive a round trip") {
  check_round_trips("http1", kHttp1Options);
}

TEST_CASE("http2: random messages survive a round trip") {
  check_round_trips("http2", kHttp2Options);
}

TEST_CASE("http1: splitting the input changes nothing, even when it is damaged") {
  const LoadedCodec codec("http1", kHttp1Options);
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Role receiver = random.coin() ? Role::kClient : Role::kServer;
    const std::string wire = random_wire(codec, other(receiver), random);
    REQUIRE(outcome(codec, receiver, wire, wire.size()).received.end);
    check_splits(codec, receiver, wire);
    for (int i = 0; i < 5; ++i) check_splits(codec, receiver, random.mutated(wire));
  }
}

TEST_CASE("http2: splitting the input changes nothing, and damage yields no invalid header") {
  const LoadedCodec codec("http2");
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Role receiver = random.coin() ? Role::kClient : Role::kServer;
    const std::string wire = random_wire(codec, other(receiver), random);
    REQUIRE(outcome(codec, receiver, wire, wire.size()).received.end);
    check_splits(codec, receiver, wire);
    for (int i = 0; i < 20; ++i) {
      const Outcome damaged = outcome(codec, receiver, random.mutated(wire), 1 + random.below(200));
      for (const auto& [name, value] : damaged.received.headers) {
        REQUIRE(mt_header_name_valid(mortise::str(name)));
        REQUIRE(mt_header_value_valid(mortise::str(value)));
      }
    }
  }
}

}  // namespace
}  // namespace codec_test
