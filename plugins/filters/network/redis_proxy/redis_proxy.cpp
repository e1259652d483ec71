// envoy.filters.network.redis_proxy: reads a client's commands, and answers them in order.
#include <algorithm>

#include <mortise/network_filter.hpp>
#include <mortise/resp.hpp>

#include "settings.hpp"

namespace redis_proxy {
namespace {

namespace resp = mortise::resp;
using mortise::Buffer;

/// Past either of these, a client is not read until some of its commands have been answered.
constexpr size_t kMostCommandsInFlight = 1024;
constexpr size_t kMostBytesInFlight = size_t{16} * 1024 * 1024;
/// A client that has not logged in may not make the proxy gather more than this.
constexpr size_t kMostBytesBeforeLogin = size_t{1024} * 1024;

/// Leaves `words` empty unless the message is an array of strings, or an inline command.
void read_words(std::string_view message, std::vector<std::string_view>& words) {
  words.clear();
  if (!message.starts_with('*')) {
    message = message.substr(0, message.find_first_of("\r\n"));
    if (message.find_first_of("\"'") != std::string_view::npos) return;
    while (!(message = mortise::trim(message)).empty())
      words.push_back(mortise::take_until(message, ' '));
    return;
  }
  resp::Reader reader(message);
  for (int64_t left = reader.next().number; left > 0; --left) {
    const resp::Reader::Item word = reader.next();
    if (word.type != '$' || word.number < 0) return words.clear();
    words.push_back(word.text);
  }
}

void write_time(std::string& reply) {
  const int64_t now = std::chrono::duration_cast<std::chrono::microseconds>(
                          std::chrono::system_clock::now().time_since_epoch())
                          .count();
  resp::write_command(reply, {mortise::Digits(now / 1'000'000), mortise::Digits(now % 1'000'000)});
}

class RedisProxy final : public mortise::NetworkFilter<ProxySettings>, Command::Client {
 public:
  ~RedisProxy() {
    if (worker_ == nullptr) return;
    while (commands_.front()) retire();
    --worker_->clients;
    settings().stats.active_connections.add(-1);
  }

  void on_start() {
    worker_ = &settings().workers.local();
    ++worker_->clients;
    settings().stats.connections.add();
    settings().stats.active_connections.add(1);
    output_ = make_buffer().raw();
    logged_in_ = !settings().needs_login();
  }

  void on_data(Buffer input, bool end) {
    settings().stats.bytes_received.add(input.size());
    if (closing_) return input.drain();
    unparsed_ += input.size();
    requests_.feed(input);
    ended_ = end;
    advance();
  }

  void on_writable() {
    blocked_ = false;
    advance();
  }

 private:
  void on_reply() override {
    guard(raw(), [this] { advance(); });
  }

  bool has_room() const {
    return !blocked_ && in_flight_ < kMostCommandsInFlight && bytes_in_flight_ < kMostBytesInFlight;
  }

  void advance() {
    // A command can be answered while it is being started.
    if (std::exchange(advancing_, true)) return;
    write_replies();
    while (!closing_ && has_room() && read_command()) {
      if (!has_room()) write_replies();
    }
    write_replies();
    if (closing_ && !commands_.front()) close();
    if (std::exchange(paused_, !has_room()) != !has_room()) pause(paused_);
    advancing_ = false;
  }

  void write_replies() {
    while (commands_.front() && commands_.front()->is_ready()) {
      Buffer(output_).append(commands_.front()->reply);
      retire();
    }
    if (output_->size == 0) return;
    settings().stats.bytes_sent.add(output_->size);
    if (!write(output_)) blocked_ = true;
  }

  Command& admit(size_t size) {
    Command& command = worker_->make_command(settings());
    command.request_size = size;
    commands_.push(command);
    ++in_flight_;
    bytes_in_flight_ += size;
    settings().stats.active_requests.add(1);
    return command;
  }

  void retire() {
    Command& command = commands_.pop();
    --in_flight_;
    bytes_in_flight_ -= command.request_size;
    settings().stats.active_requests.add(-1);
    command.release();
  }

  /// Returns false if no whole command has arrived.
  bool read_command() {
    const std::string_view message = requests_.next();
    unparsed_ -= message.size();
    if (message == "\r\n" || message == "\n") return true;
    if (!message.empty()) {
      settings().stats.requests.add();
      read_words(message, words_);
      serve(admit(message.size()));
      return true;
    }
    const bool is_broken =
        requests_.is_broken() || (!logged_in_ && unparsed_ > kMostBytesBeforeLogin);
    if (is_broken) {
      settings().stats.protocol_errors.add();
      resp::write_error(admit(0).reply, "downstream protocol error");
    }
    closing_ = is_broken || ended_;
    return false;
  }

  void serve(Command& command) {
    std::string& reply = command.reply;
    if (words_.empty()) return refuse_invalid(reply);
    name_ = words_.front().substr(0, 64);
    std::ranges::transform(name_, name_.begin(), mt_lower);

    if (name_ == "auth") return log_in(reply);
    if (!logged_in_) return resp::write_error(reply, "NOAUTH Authentication required.");
    if (const CommandKind* kind = settings().commands.find(name_)) {
      if (words_.size() < 2) return refuse_invalid(reply);
      return command.run(*kind, words_, *this, raw());
    }
    if (name_ == "ping") {
      reply = "+PONG\r\n";
    } else if (name_ == "echo") {
      words_.size() == 2 ? resp::write_string(reply, words_[1]) : refuse_invalid(reply);
    } else if (name_ == "time") {
      write_time(reply);
    } else if (name_ == "quit") {
      reply = "+OK\r\n";
      closing_ = true;
    } else {
      refuse_unknown(reply);
    }
  }

  void log_in(std::string& reply) {
    if (words_.size() != 2 && words_.size() != 3) return refuse_invalid(reply);
    const bool names_user = words_.size() == 3;
    if (!settings().needs_login()) {
      return resp::write_error(
          reply, names_user ? "ERR Client sent AUTH, but no username-password pair is set"
                            : "ERR Client sent AUTH, but no password is set");
    }
    logged_in_ = settings().knows_password(words_.back()) &&
                 (!names_user || settings().knows_user(words_[1]));
    reply = logged_in_   ? "+OK\r\n"
            : names_user ? "-WRONGPASS invalid username-password pair\r\n"
                         : "-ERR invalid password\r\n";
  }

  void refuse_invalid(std::string& reply) const {
    settings().stats.invalid_requests.add();
    resp::write_error(reply, "invalid request");
  }

  void refuse_unknown(std::string& reply) const {
    settings().stats.unsupported_commands.add();
    std::string error = "ERR unknown command '";
    error.append(words_.front().substr(0, 128)).append("', with args beginning with: ");
    if (words_.size() > 1) error.append(words_[1].substr(0, 128));
    resp::write_error(reply, error);
  }

  Worker* worker_ = nullptr;
  mt_buffer* output_ = nullptr;
  resp::Stream requests_{/*allows_inline=*/true};
  std::vector<std::string_view> words_;
  std::string name_;
  Queue<Command> commands_;
  size_t in_flight_ = 0;
  size_t bytes_in_flight_ = 0;
  size_t unparsed_ = 0;
  bool logged_in_ = false;
  bool blocked_ = false;  ///< The client is behind in reading its replies.
  bool paused_ = false;
  bool advancing_ = false;
  bool ended_ = false;    ///< The client has closed its side.
  bool closing_ = false;  ///< No more commands are read.
};

}  // namespace
}  // namespace redis_proxy

MORTISE_PLUGIN(
        .name = "redis_proxy", .version = MORTISE_VERSION,
        .factories = {mortise::network_filter<redis_proxy::RedisProxy>(
            "envoy.filters.network.redis_proxy",
            "type.googleapis.com/envoy.extensions.filters.network.redis_proxy.v3.RedisProxy")})
