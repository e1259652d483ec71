#pragma once

#include <chrono>
#include <span>
#include <utility>

#include "commands.hpp"

namespace redis_proxy {

class Command;
class ProxySettings;
class Worker;

/// A first-in, first-out list of things that have a `next`.
template <typename T>
class Queue {
 public:
  T* front() const { return first_; }
  void push(T& item) {
    item.next = nullptr;
    (first_ ? last_->next : first_) = &item;
    last_ = &item;
  }
  T& pop() { return *std::exchange(first_, first_->next); }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

/// The part of a command that goes to one node.
struct Fragment {
  /// Ends it with a reply, or with an error of the proxy's own. It may be reused at once.
  void complete(std::string_view message);
  void fail(std::string_view error);

  Command* command = nullptr;
  Fragment* next = nullptr;
  std::string request;
  std::string reply;
  const std::string* cluster = nullptr;
  std::optional<uint16_t> slot;  ///< If the cluster is a Redis Cluster.
  uint8_t replies_to_skip = 0;   ///< Those to AUTH, READONLY and ASKING, sent ahead of it.
  uint8_t redirections = 0;
  bool failed = false;  ///< The reply is the proxy's own.
};

/// A client's command, from its arrival until its reply is written. They are recycled, with their
/// memory.
class Command {
 public:
  class Client {
   public:
    virtual void on_reply() = 0;

   protected:
    ~Client() = default;
  };

  Command(const ProxySettings& settings, Worker& worker) : settings_(settings), worker_(worker) {}

  /// Sends the words, which it may change, to their nodes. `client` is told when the reply is
  /// ready, which may be at once. `sender` is its owner.
  void run(const CommandKind& kind, std::span<std::string_view> words, Client& client,
           mt_owner* sender);

  bool is_ready() const { return unanswered_ == 0; }

  /// The client has done with it. It is recycled as soon as no node owes it a reply.
  void release();

  std::string reply;
  size_t request_size = 0;
  Command* next = nullptr;

 private:
  friend Fragment;

  bool split(std::span<std::string_view> words, mt_owner* sender);
  void send(std::span<std::string_view> words, size_t key_index, mt_owner* sender);
  void on_answer();
  bool merge();

  const ProxySettings& settings_;
  Worker& worker_;
  const CommandKind* kind_ = nullptr;
  Client* client_ = nullptr;
  std::vector<Fragment> fragments_;
  size_t used_ = 0;
  size_t unanswered_ = 0;
  std::chrono::steady_clock::time_point began_;
};

}  // namespace redis_proxy
