#include "icd/core/binary.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "icd/core/error.h"

namespace heddle::icd {
namespace {

const Binary library{CL_PROGRAM_BINARY_TYPE_LIBRARY, {"bitcode"}};

auto is_refused() { return testing::Throws<ApiError>(testing::Property(&ApiError::code, CL_INVALID_BINARY)); }

// Programs keep binaries on disk, so later releases must read these very bytes.
TEST(Binary, FormatOneKeepsItsLayout) {
  using namespace std::string_literals;
  const std::string saved = "HEDDLE\r\n\1\0\0\0\370\242\072\132\2\0\0\0bitcode"s;
  EXPECT_EQ(pack_binary(library), saved);
  EXPECT_EQ(packed_size(library), saved.size());
  EXPECT_EQ(unpack_binary(saved).type, library.type);
  EXPECT_EQ(unpack_binary(saved).unit.bitcode, "bitcode");
}

TEST(Binary, EveryCutAndEveryChangedByteIsRefused) {
  const std::string whole = pack_binary(library);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 0x10;
    EXPECT_THAT([&] { unpack_binary(changed); }, is_refused()) << "byte " << i;
    EXPECT_THAT([&] { unpack_binary(whole.substr(0, i)); }, is_refused()) << "cut at " << i;
  }
}

}  // namespace
}  // namespace heddle::icd
