#include "icd/core/image_format.h"

#include <CL/cl_half.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <string_view>

#include "icd/core/capabilities.h"

namespace heddle::icd {
namespace {

enum class Encoding { unorm, snorm, unsigned_integer, signed_integer, floating, packed };

struct ChannelType {
  cl_channel_type code;
  Encoding encoding;
  unsigned bytes;                         // Of a channel, or of a whole packed pixel.
  std::array<unsigned, 4> packed_bits{};  // Of red, green, blue and alpha, from the most significant down.
};

constexpr ChannelType channel_types[] = {
    {CL_UNORM_INT8, Encoding::unorm, 1},
    {CL_UNORM_INT16, Encoding::unorm, 2},
    {CL_SNORM_INT8, Encoding::snorm, 1},
    {CL_SNORM_INT16, Encoding::snorm, 2},
    {CL_UNSIGNED_INT8, Encoding::unsigned_integer, 1},
    {CL_UNSIGNED_INT16, Encoding::unsigned_integer, 2},
    {CL_UNSIGNED_INT32, Encoding::unsigned_integer, 4},
    {CL_SIGNED_INT8, Encoding::signed_integer, 1},
    {CL_SIGNED_INT16, Encoding::signed_integer, 2},
    {CL_SIGNED_INT32, Encoding::signed_integer, 4},
    {CL_HALF_FLOAT, Encoding::floating, 2},
    {CL_FLOAT, Encoding::floating, 4},
    {CL_UNORM_SHORT_565, Encoding::packed, 2, {5, 6, 5, 0}},
    {CL_UNORM_SHORT_555, Encoding::packed, 2, {5, 5, 5, 0}},
    {CL_UNORM_INT_101010, Encoding::packed, 4, {10, 10, 10, 0}},
    {CL_UNORM_INT_101010_2, Encoding::packed, 4, {10, 10, 10, 2}},
};

// The channel types that Heddle supports with an order.
enum class Pairing { none, unpacked, fractional, bytes, packed, depth, srgb };

struct ChannelOrder {
  cl_channel_order code;
  std::string_view channels;  // As they lie in memory; x is padding.
  Pairing pairing;
};

constexpr ChannelOrder channel_orders[] = {
    {CL_R, "r", Pairing::unpacked},
    {CL_A, "a", Pairing::unpacked},
    {CL_RG, "rg", Pairing::unpacked},
    {CL_RA, "ra", Pairing::unpacked},
    {CL_RGBA, "rgba", Pairing::unpacked},
    {CL_BGRA, "bgra", Pairing::bytes},
    {CL_ARGB, "argb", Pairing::bytes},
    {CL_ABGR, "abgr", Pairing::bytes},
    {CL_INTENSITY, "r", Pairing::fractional},
    {CL_LUMINANCE, "r", Pairing::fractional},
    {CL_RGB, "rgb", Pairing::packed},
    {CL_DEPTH, "r", Pairing::depth},
    {CL_sRGBA, "rgba", Pairing::srgb},
    {CL_sBGRA, "bgra", Pairing::srgb},
    {CL_Rx, "rx", Pairing::none},
    {CL_RGx, "rgx", Pairing::none},
    {CL_RGBx, "rgbx", Pairing::none},
    {CL_sRGB, "rgb", Pairing::none},
    {CL_sRGBx, "rgbx", Pairing::none},
};

template <class Entry, std::size_t count>
const Entry* entry_for(const Entry (&table)[count], cl_uint code) {
  const Entry* found = std::ranges::find(table, code, &Entry::code);
  return found == std::end(table) ? nullptr : found;
}

// NaN gives zero.
std::uint32_t normalise(float value, float lowest, unsigned bits) {
  const float scaled = std::clamp(value, lowest, 1.0F) * static_cast<float>((1U << bits) - 1);
  return std::isnan(value) ? 0 : static_cast<std::uint32_t>(std::lrint(scaled));
}

float linear_to_srgb(float value) {
  return value < 0.0031308F ? 12.92F * value : 1.055F * std::pow(value, 1 / 2.4F) - 0.055F;
}

// `component` holds a float, an int or a uint, as the type has it.
std::uint32_t encode_channel(const ChannelType& type, std::uint32_t component) {
  const unsigned bits = 8 * type.bytes;
  const std::int64_t half_range = std::int64_t{1} << (bits - 1);
  const auto real = std::bit_cast<float>(component);
  switch (type.encoding) {
    case Encoding::unorm: return normalise(real, 0, bits);
    case Encoding::snorm: return normalise(real, -1, bits - 1);
    case Encoding::unsigned_integer:
      return static_cast<std::uint32_t>(std::min<std::int64_t>(component, 2 * half_range - 1));
    case Encoding::signed_integer:
      return static_cast<std::uint32_t>(
          std::clamp<std::int64_t>(static_cast<std::int32_t>(component), -half_range, half_range - 1));
    default: return type.bytes == 2 ? cl_half_from_float(real, CL_HALF_RTE) : component;
  }
}

}  // namespace

std::size_t pixel_bytes(const cl_image_format& format) {
  const ChannelOrder* order = entry_for(channel_orders, format.image_channel_order);
  const ChannelType* type = entry_for(channel_types, format.image_channel_data_type);
  if (!order || !type) return 0;
  if (type->encoding != Encoding::packed) return order->channels.size() * type->bytes;
  const bool has_alpha = type->packed_bits[3] != 0;
  return (has_alpha ? order->code == CL_RGBA : order->code == CL_RGB || order->code == CL_RGBx) ? type->bytes : 0;
}

bool is_supported(const cl_image_format& format, cl_mem_object_type image_type, cl_mem_flags flags) {
  if (!has_images || pixel_bytes(format) == 0) return false;
  const bool writes = (flags & CL_MEM_READ_ONLY) == 0;
  if ((flags & CL_MEM_KERNEL_READ_AND_WRITE) != 0 && !has_read_write_images) return false;
  if (writes && image_type == CL_MEM_OBJECT_IMAGE3D && !has_3d_image_writes) return false;

  const ChannelType& type = *entry_for(channel_types, format.image_channel_data_type);
  const bool packed = type.encoding == Encoding::packed;
  switch (entry_for(channel_orders, format.image_channel_order)->pairing) {
    case Pairing::unpacked: return !packed;
    case Pairing::packed: return packed;
    case Pairing::bytes: return type.bytes == 1;
    case Pairing::fractional:
      return type.encoding != Encoding::signed_integer && type.encoding != Encoding::unsigned_integer;
    case Pairing::srgb: return type.code == CL_UNORM_INT8 && !writes;
    case Pairing::depth:
      return has_depth_images && (type.code == CL_UNORM_INT16 || type.code == CL_FLOAT) &&
             (image_type == CL_MEM_OBJECT_IMAGE2D || image_type == CL_MEM_OBJECT_IMAGE2D_ARRAY);
    default: return false;
  }
}

std::vector<cl_image_format> supported_formats(cl_mem_object_type image_type, cl_mem_flags flags) {
  std::vector<cl_image_format> formats;
  for (const ChannelOrder& order : channel_orders)
    for (const ChannelType& type : channel_types)
      if (is_supported({order.code, type.code}, image_type, flags)) formats.push_back({order.code, type.code});
  return formats;
}

bool can_view(cl_channel_order base, cl_channel_order view) {
  const auto is_pair = [&](cl_channel_order a, cl_channel_order b) {
    return (base == a && view == b) || (base == b && view == a);
  };
  return base == view || is_pair(CL_RGBA, CL_sRGBA) || is_pair(CL_BGRA, CL_sBGRA) || is_pair(CL_R, CL_DEPTH);
}

std::array<std::byte, max_pixel_bytes> encode_pixel(const cl_image_format& format, const void* colour) {
  const ChannelOrder& order = *entry_for(channel_orders, format.image_channel_order);
  const ChannelType& type = *entry_for(channel_types, format.image_channel_data_type);
  std::array<std::uint32_t, 4> rgba{};
  std::memcpy(rgba.data(), colour, order.code == CL_DEPTH ? sizeof(float) : sizeof rgba);
  if (order.pairing == Pairing::srgb)
    for (std::size_t i = 0; i < 3; ++i)
      rgba[i] = std::bit_cast<std::uint32_t>(linear_to_srgb(std::bit_cast<float>(rgba[i])));

  std::array<std::byte, max_pixel_bytes> pixel{};
  if (type.encoding == Encoding::packed) {
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < rgba.size(); ++i)
      bits = bits << type.packed_bits[i] | normalise(std::bit_cast<float>(rgba[i]), 0, type.packed_bits[i]);
    std::memcpy(pixel.data(), &bits, type.bytes);
    return pixel;
  }
  for (std::size_t i = 0; i < order.channels.size(); ++i) {
    const std::uint32_t bits = encode_channel(type, rgba.at(std::string_view("rgba").find(order.channels[i])));
    std::memcpy(&pixel[i * type.bytes], &bits, type.bytes);
  }
  return pixel;
}

}  // namespace heddle::icd
