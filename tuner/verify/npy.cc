#include "tuner/verify/npy.h"

#include <regex>

#include "hwy/base.h"
#include "tuner/errors.h"
#include "tuner/quotas.h"
#include "tuner/text.h"

namespace attune::tuner {
namespace {

// Far more than NumPy writes for its 64 axes.
constexpr size_t kMaxHeaderBytes = 4096;

struct Header {
  std::string type;
  bool is_fortran_order;
  std::vector<size_t> shape = {};
};

std::string Take(std::istream& stream, size_t count) {
  std::string bytes(count, '\0');
  if (!stream.read(bytes.data(), std::ssize(bytes)))
    throw InputError("it ends too early");
  return bytes;
}

// Libraries for this format allocate whatever a header claims.
Header ReadHeader(std::istream& stream) {
  if (Take(stream, 6) != "\x93NUMPY")
    throw InputError("it does not start as one");
  const int version = static_cast<unsigned char>(Take(stream, 2)[0]);
  if (version < 1 || version > 3)
    throw InputError("its version is {}", version);
  size_t bytes = 0;
  for (int shift = 0;
       const unsigned char byte : Take(stream, version == 1 ? 2 : 4)) {
    bytes |= size_t{byte} << shift;
    shift += 8;
  }
  if (bytes > kMaxHeaderBytes)
    throw InputError("its header claims {} bytes", bytes);
  std::string text = Take(stream, bytes);
  std::erase(text, ' ');
  static const std::regex kForm(
      R"(\{'descr':'([!-&(-~]*)','fortran_order':(True|False),'shape':\(((\d{1,18},){0,64}\d{0,18})\),?\}\n)");
  std::smatch parts;
  if (!std::regex_match(text, parts, kForm))
    throw InputError("its header is not that of a plain array");
  Header header{parts[1], parts[2] == "True"};
  const std::string sizes = parts[3];
  for (const std::string_view size : Split(sizes, ',')) {
    if (const auto number = ParseNumber<size_t>(size))
      header.shape.push_back(*number);
  }
  return header;
}

template <class T>
std::vector<float> ReadValues(std::istream& stream, const Header& header,
                              double bytes_left) {
  const std::vector<size_t>& shape = header.shape;
  // In floating point, where a lying shape cannot overflow.
  double count = 1;
  for (const size_t size : shape) count *= static_cast<double>(size);
  if (!(count * sizeof(T) <= bytes_left))
    throw InputError("it is shorter than its shape says");
  RequireMemory("it", count * (sizeof(T) + sizeof(float)));
  std::vector<float> values(static_cast<size_t>(count));
  const std::string stored = Take(stream, values.size() * sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) {
    size_t place = header.is_fortran_order ? 0 : i;
    for (size_t axis = 0, rest = i;
         header.is_fortran_order && axis < shape.size();
         rest /= shape[axis++]) {
      place = place * shape[axis] + rest % shape[axis];
    }
    T value{};
    hwy::CopyBytes<sizeof(T)>(&stored[i * sizeof(T)], &value);
    values[place] = hwy::ConvertScalarTo<float>(value);
  }
  return values;
}

}  // namespace

Array ReadNpy(const Path& path) {
  std::ifstream stream = OpenForReading(path);
  try {
    const Header header = ReadHeader(stream);
    const double left = static_cast<double>(std::filesystem::file_size(path)) -
                        static_cast<double>(stream.tellg());
    if (header.type == "<f2")
      return {header.shape, ReadValues<hwy::float16_t>(stream, header, left)};
    if (header.type == "<f4")
      return {header.shape, ReadValues<float>(stream, header, left)};
    if (header.type == "<f8")
      return {header.shape, ReadValues<double>(stream, header, left)};
    throw InputError("its dtype is {:?}, not float16, float32 or float64",
                     header.type);
  } catch (const std::exception& error) {
    throw InputError("{} is no usable .npy file: {}", path.string(),
                     error.what());
  }
}

}  // namespace attune::tuner
