#include "tuner/cuda/tile/compiler.h"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "fmt/ranges.h"
#include "tuner/cuda/tile/cubin.h"
#include "tuner/errors.h"
#include "tuner/subprocess.h"
#include "tuner/text.h"

namespace attune::tuner::cuda {
namespace {

namespace fs = std::filesystem;

struct Header {
  const char* path;  // Within kernels/.
  const char* text;
};

// Defines kHeaders and kHeadersHash.
#include "tile_headers.inc"

constexpr std::array kOptions = {"-std=c++20", "--tile-only", "--tilecubin"};

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "attune-XXXXXX";
    if (!mkdtemp(name.data())) {
      throw KernelError(
          fmt::format("cannot make {}: {}", name, std::strerror(errno)));
    }
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  Path operator/(const char* name) const { return path_ / name; }

 private:
  Path path_;
};

}  // namespace

TileCompiler::TileCompiler(TileToolkit toolkit,
                           const Architecture& architecture)
    : toolkit_(std::move(toolkit)),
      target_(fmt::format("sm_{}{}", architecture.major, architecture.minor)) {}

std::string TileCompiler::Version() const { return "nvcc " + toolkit_.version; }

std::string TileCompiler::Fingerprint() const {
  return fmt::format("{} {} {} {}", Version(), target_,
                     fmt::join(kOptions, " "), kHeadersHash);
}

Binary TileCompiler::Compile(const std::string& source) const {
  if (!Offers(source)) {
    throw Pruned(
        fmt::format("{} has no cubin of it", toolkit_.folder.string()));
  }
  Binary binary =
      toolkit_.is_precompiled
          ? Binary{ReadBytes(toolkit_.folder / FileNameOf(source)), ""}
          : RunNvcc(source);
  UsageOf(binary);  // A damaged file must not get into the cache.
  return binary;
}

Usage TileCompiler::UsageOf(const Binary& binary) const {
  return UsageOfCubin(binary.image);
}

bool TileCompiler::Offers(const std::string& source) const {
  return !toolkit_.is_precompiled ||
         fs::exists(toolkit_.folder / FileNameOf(source));
}

std::string TileCompiler::FileNameOf(const std::string& source) const {
  return fmt::format("{}-{}.cubin", target_, HashOf(Fingerprint() + source));
}

Binary TileCompiler::RunNvcc(const std::string& source) const {
  const ScratchFolder folder;
  for (const auto& [path, text] : kHeaders) ReplaceFile(folder / path, text);
  const Path input = folder / "cuda/kernel.cu";
  const Path output = folder / "kernel.cubin";
  ReplaceFile(input, source);
  std::vector<std::string> command = {toolkit_.folder / "bin/nvcc",
                                      "-arch=" + target_,
                                      "-I",
                                      folder / "include",
                                      "-o",
                                      output,
                                      input};
  command.insert(command.end(), kOptions.begin(), kOptions.end());
  const auto [succeeded, out, errors] = Capture(command);
  const std::string log = errors + out;
  if (!succeeded) {
    throw KernelError(fmt::format("nvcc failed: {}",
                                  Trim(std::string_view(log).substr(0, 1000))));
  }
  return {ReadBytes(output), log};
}

}  // namespace attune::tuner::cuda
