#include "plugin/crash_report.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

namespace mortise::plugin {
namespace {

// A fixed table, because the handler can take no lock. Images beyond it go by the loader's name.
std::array<std::atomic<const ImageLabel*>, 4096> labels{};

void print(std::initializer_list<std::string_view> pieces) {
  for (const std::string_view piece : pieces) {
    if (write(STDERR_FILENO, piece.data(), piece.size()) < 0) return;
  }
}

struct Frame {
  explicit Frame(void* address) {
    // A return address can be just past its function's end; the byte before it is in the call.
    const char* call = static_cast<const char*>(address) - 1;
    if (dladdr(call, &image) == 0) return;
    offset = call - static_cast<const char*>(image.dli_fbase);
    for (const auto& slot : labels) {
      const ImageLabel* candidate = slot.load();
      if (candidate && candidate->loader_name == image.dli_fname) label = candidate;
    }
  }

  void print_line() const {
    std::array<char, 16> digits;
    const char* end = std::to_chars(digits.begin(), digits.end(), offset, 16).ptr;
    const char* file = image.dli_fname ? image.dli_fname : "?";
    print({"  ",
           label ? label->description.c_str() : file,
           " +0x",
           {digits.data(), end},
           image.dli_sname ? " " : "",
           image.dli_sname ? image.dli_sname : "",
           "\n"});
  }

  Dl_info image{};
  size_t offset = 0;
  const ImageLabel* label = nullptr;
};

// dladdr is not promised to be safe in a handler, but the process is lost in any case.
void report(int signal) {
  alarm(10);  // Ends the process if the report itself blocks.
  std::array<void*, 64> addresses;
  const auto stack = std::span(addresses).first(backtrace(addresses.data(), addresses.size()));

  const ImageLabel* culprit = nullptr;
  for (void* address : stack) {
    if (culprit == nullptr) culprit = Frame(address).label;
  }
  print({"mortise: crashed (", sigdescr_np(signal), ")", culprit ? " in " : "",
         culprit ? culprit->description.c_str() : "",
         "\nStack trace; `addr2line -Cfe FILE OFFSET` names a frame:\n"});
  for (void* address : stack.subspan(1)) Frame(address).print_line();
  raise(signal);  // The default action is back, so this dumps core.
}

void replace_label(const ImageLabel* old, const ImageLabel* replacement) {
  for (auto& slot : labels) {
    if (slot.load() == old) return slot.store(replacement);
  }
}

}  // namespace

void install_crash_reporter() {
  void* unused = nullptr;
  backtrace(&unused, 1);  // The first call loads the unwinder, which allocates.
  reserve_crash_stack();
  struct sigaction action{};
  action.sa_handler = report;
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) {
    sigaction(signal, &action, nullptr);
  }
}

void reserve_crash_stack() {
  stack_t current{};
  sigaltstack(nullptr, &current);
  if ((current.ss_flags & SS_DISABLE) == 0) return;  // A sanitizer has given it one.
  constexpr size_t kSize = size_t{128} * 1024;
  thread_local const std::unique_ptr<char[]> memory(new char[kSize]);
  const stack_t stack{.ss_sp = memory.get(), .ss_size = kSize};
  sigaltstack(&stack, nullptr);
}

ImageLabel::ImageLabel(std::string loader_name, std::string description)
    : loader_name(std::move(loader_name)), description(std::move(description)) {
  replace_label(nullptr, this);
}

ImageLabel::~ImageLabel() { replace_label(this, nullptr); }

}  // namespace mortise::plugin
