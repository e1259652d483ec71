#include "plugin/plugin_file.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include <Poco/DigestEngine.h>
#include <openssl/sha.h>

#include "io/file.hpp"
#include "io/text.hpp"
#include "plugin/refusal.hpp"

// The linker defines this as the ELF header of the image that we are in.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" __attribute__((visibility("hidden"))) const ElfW(Ehdr) __ehdr_start;

namespace mortise::plugin {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestPlugin = size_t{512} * 1024 * 1024;

/// Whoever can replace the program itself is already trusted.
bool others_can_write(const struct stat& status) {
  struct stat program{};
  stat("/proc/self/exe", &program);
  const uid_t owner = status.st_uid;
  const gid_t group = status.st_gid;
  if (owner != 0 && owner != geteuid() && owner != program.st_uid) return true;
  // In a sticky directory such as /tmp, nobody else can replace a file.
  if (S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0) return false;
  const bool our_group = group == 0 || group == getegid() || group == program.st_gid;
  return (status.st_mode & S_IWOTH) != 0 || ((status.st_mode & S_IWGRP) != 0 && !our_group);
}

void check_permissions(const std::string& path, int descriptor) {
  struct stat status{};
  io::check(fstat(descriptor, &status), "fstat");
  if (!S_ISREG(status.st_mode)) throw Refusal("it is not a regular file");
  if (others_can_write(status)) {
    throw Refusal("it is writable by other users; fix its owner, or run chmod go-w on it");
  }
  io::check(stat(fs::absolute(path).parent_path().c_str(), &status), "stat");
  if (others_can_write(status)) {
    throw Refusal(
        "its directory is writable by other users; fix the owner, or run chmod go-w on it");
  }
}

/// The loader would crash on a file that ends early, so everything that it maps must be there.
void check_elf(std::string_view bytes) {
  auto require = [&](uint64_t offset, uint64_t size) {
    if (offset <= bytes.size() && size <= bytes.size() - offset) return;
    throw Refusal(io::concat("it is truncated: it has ", bytes.size(), " bytes and needs at least ",
                             offset + size));
  };
  if (!std::string_view(ELFMAG).starts_with(bytes.substr(0, SELFMAG))) {
    throw Refusal("it is not an ELF file");
  }
  ElfW(Ehdr) header;
  require(0, sizeof(header));
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.e_machine != __ehdr_start.e_machine ||
      header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
      header.e_ident[EI_DATA] != __ehdr_start.e_ident[EI_DATA]) {
    throw Refusal(io::concat("it is built for the wrong architecture: ELF machine ",
                             header.e_machine, " of class ", header.e_ident[EI_CLASS],
                             ", where this is machine ", __ehdr_start.e_machine, " of class ",
                             __ehdr_start.e_ident[EI_CLASS]));
  }
  if (header.e_type != ET_DYN) throw Refusal("it is not a shared object; link it with -shared");

  require(header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize);
  require(header.e_phoff, header.e_phnum * sizeof(ElfW(Phdr)));
  for (size_t i = 0; i < header.e_phnum; ++i) {
    ElfW(Phdr) segment;
    std::memcpy(&segment, bytes.data() + header.e_phoff + i * sizeof(segment), sizeof(segment));
    require(segment.p_offset, segment.p_filesz);
  }
}

std::string sha256(std::string_view bytes) {
  Poco::DigestEngine::Digest digest(SHA256_DIGEST_LENGTH);
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return Poco::DigestEngine::digestToHex(digest);
}

}  // namespace

PluginFile PluginFile::read(const std::string& path) {
  try {
    const io::Descriptor file(
        io::check(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), "open"));
    check_permissions(path, file.get());
    std::string bytes = io::read_all(file.get(), kLargestPlugin);
    check_elf(bytes);
    std::string hash = sha256(bytes);
    return {path, std::move(bytes), std::move(hash)};
  } catch (const std::system_error& error) {
    throw Refusal("it cannot be read: " + error.code().message());
  }
}

io::Descriptor PluginFile::stage() const {
  const std::string label = fs::path(path).filename().string().substr(0, 200);
  io::Descriptor copy(
      io::check(memfd_create(label.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"));
  for (std::string_view rest = bytes; !rest.empty();) {
    rest.remove_prefix(io::check(write(copy.get(), rest.data(), rest.size()), "write"));
  }
  io::check(fcntl(copy.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE), "fcntl");
  return copy;
}

std::vector<std::string> list_plugin_files(const std::string& directory) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    // Names that start with a dot are what editors and rsync write before they rename.
    const std::string name = entry.path().filename();
    if (name.ends_with(".so") && !name.starts_with('.')) paths.push_back(entry.path());
  }
  if (error) {
    throw Refusal(
        io::concat("cannot list the plugin directory ", directory, ": ", error.message()));
  }
  std::ranges::sort(paths);
  return paths;
}

std::string staged_name(int descriptor) {
  return io::concat("/proc/", fs::read_symlink("/proc/self").string(), "/fd/", descriptor);
}

}  // namespace mortise::plugin
