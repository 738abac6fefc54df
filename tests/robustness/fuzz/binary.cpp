#include "icd/core/binary.h"

#include <zlib.h>

#include <cstring>

#include "icd/core/error.h"
#include "tests/robustness/fuzz/fuzz.h"

void heddle::fuzz(std::string_view input) {
  // Once as it is, and once with the checksum that gets it further.
  std::string mended(input);
  if (mended.size() >= 16) {
    const auto sum = static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<Bytef*>(&mended[16]), mended.size() - 16));
    std::memcpy(&mended[12], &sum, sizeof sum);
  }
  for (const std::string_view bytes : {input, std::string_view(mended)}) {
    try {
      expect(icd::pack_binary(icd::unpack_binary(bytes)) == bytes, "a binary that is accepted is one that we write");
    } catch (const icd::ApiError& error) {
      expect(error.code() == CL_INVALID_BINARY, "any other gives CL_INVALID_BINARY");
    }
  }
}
