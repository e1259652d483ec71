#include "server/plugin_new.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>

#include "io/file.hpp"
#include "io/text.hpp"

namespace mortise::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestName = 64;
constexpr size_t kLargestTemplate = size_t{1024} * 1024;

/// A plugin with one of these names would hide a crate that its own build needs.
constexpr std::array<std::string_view, 5> kReservedCrates{"alloc", "core", "mortise", "std",
                                                          "test"};

struct Language {
  std::string_view name;
  std::string_view build;
  std::string_view test;
  std::string_view output_directory;
};

constexpr std::string_view kCmakeBuild = "cmake -B build && cmake --build build";
constexpr std::string_view kCmakeTest = "ctest --test-dir build --output-on-failure";
constexpr std::array kLanguages{Language{"c", kCmakeBuild, kCmakeTest, "build"},
                                Language{"cpp", kCmakeBuild, kCmakeTest, "build"},
                                Language{"rust", "cargo build", "cargo test", "target/debug"}};

using Substitutions = std::map<std::string_view, std::string>;

const Language& find_language(std::string_view name) {
  const auto* found = std::ranges::find(kLanguages, name, &Language::name);
  if (found != kLanguages.end()) return *found;
  throw std::runtime_error(io::quote(name) + " is not a language here; choose c, cpp or rust");
}

void check_name(const std::string& name, const Language& language, const fs::path& prefix) {
  auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, allowed) ||
      std::isalpha(static_cast<unsigned char>(name.front())) == 0) {
    throw std::runtime_error(io::concat(io::quote(name), " is not a valid name: use up to ",
                                        kLongestName,
                                        " letters, digits, '_' and '-', starting with a letter"));
  }
  if (fs::exists(prefix / "lib/mortise/plugins" / (name + ".so"))) {
    throw std::runtime_error(io::quote(name) +
                             " would replace the shipped plugin of that name; choose another");
  }
  if (language.name == "rust" && std::ranges::count(kReservedCrates, name) != 0) {
    throw std::runtime_error(io::quote(name) + " is a crate that Rust needs; choose another name");
  }
}

std::string substitute(std::string text, const Substitutions& substitutions) {
  for (const auto& [placeholder, value] : substitutions) {
    for (size_t at = text.find(placeholder); at != std::string::npos;
         at = text.find(placeholder, at + value.size())) {
      text.replace(at, placeholder.size(), value);
    }
  }
  return text;
}

/// A template whose real name would make tools act on it ends in ".in".
void copy_templates(const fs::path& from, const fs::path& to, const Substitutions& substitutions) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    if (entry.is_directory()) continue;
    fs::path target = to / entry.path().lexically_relative(from);
    if (target.extension() == ".in") target.replace_extension();
    fs::create_directories(target.parent_path());
    std::ofstream file(target);
    file << substitute(io::read_file(entry.path(), kLargestTemplate), substitutions);
    if (!file.flush()) throw std::runtime_error("cannot write " + target.string());
  }
}

void print_next_steps(const std::string& name, const Language& language, const fs::path& prefix) {
  const std::string program = prefix / "bin/mortise";
  std::cout << "Created " << name << "/. Build it, test it and run it:\n\n"
            << "  cd " << name << "\n"
            << "  " << language.build << "\n"
            << "  " << language.test << "\n"
            << "  " << program << " -c envoy.yaml --plugin-dir " << language.output_directory
            << "\n\nThen, in another terminal:\n\n"
            << "  curl -i http://127.0.0.1:10000/\n"
            << "  " << program << " plugin reload " << name << "    # after each rebuild\n";
}

}  // namespace

void create_plugin(const std::string& name, const std::string& language, const fs::path& prefix) {
  const Language& chosen = find_language(language);
  check_name(name, chosen, prefix);
  const fs::path templates = prefix / "share/mortise/templates";
  if (!fs::is_directory(templates / language)) {
    throw std::runtime_error("the SDK is not installed: there is no " + templates.string());
  }
  if (fs::exists(fs::symlink_status(name)) || !fs::create_directory(name)) {
    throw std::runtime_error(io::quote(name) + " already exists");
  }

  std::string identifier = name;
  std::ranges::replace(identifier, '-', '_');
  const Substitutions substitutions{
      {"@IDENTIFIER@", identifier}, {"@NAME@", name}, {"@PREFIX@", fs::absolute(prefix)}};
  try {
    copy_templates(templates / "common", name, substitutions);
    copy_templates(templates / language, name, substitutions);
  } catch (...) {
    fs::remove_all(name);
    throw;
  }
  print_next_steps(name, chosen, prefix);
}

}  // namespace mortise::server
