#include "icd/core/binary.h"

#include <zlib.h>

#include <bit>
#include <cstring>

#include "icd/core/error.h"

namespace heddle::icd {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "HEDDLE\r\n";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t version_at = 8, checksum_at = 12, type_at = 16, bitcode_at = 20;

std::uint32_t number_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t number = 0;
  std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

void put_number(std::string& bytes, std::size_t offset, std::uint32_t number) {
  std::memcpy(&bytes[offset], &number, sizeof number);
}

std::uint32_t checksum(std::string_view bytes) {
  bytes.remove_prefix(type_at);
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace

std::size_t packed_size(const Binary& binary) { return bitcode_at + binary.unit.bitcode.size(); }

std::string pack_binary(const Binary& binary) {
  std::string bytes(magic);
  bytes.resize(bitcode_at);
  bytes += binary.unit.bitcode;
  put_number(bytes, version_at, format_version);
  put_number(bytes, type_at, binary.type);
  put_number(bytes, checksum_at, checksum(bytes));
  return bytes;
}

Binary unpack_binary(std::string_view bytes) {
  require(bytes.starts_with(magic) && bytes.size() >= bitcode_at, CL_INVALID_BINARY, "the binary is not Heddle's");
  const std::uint32_t version = number_at(bytes, version_at);
  require(version == format_version, CL_INVALID_BINARY, "the binary has format {}, and this release reads format {}",
          version, format_version);
  const cl_program_binary_type type = number_at(bytes, type_at);
  const bool known_type = type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY ||
                          type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  require(known_type && number_at(bytes, checksum_at) == checksum(bytes), CL_INVALID_BINARY,
          "the binary is damaged or cut short");
  return {type, {std::string(bytes.substr(bitcode_at))}};
}

}  // namespace heddle::icd
